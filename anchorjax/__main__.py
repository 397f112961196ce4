"""The entry point of the `anchorjax` command."""

import gc

lazy from anchorjax.cli.app import app


def main() -> None:
    """Run the command."""
    # A short process that is mostly imports: looking for cycles among them is a fifth of its time.
    gc.disable()
    try:
        app(prog_name="anchorjax")
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()
