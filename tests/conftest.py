import inspect
import os
from pathlib import Path

import pytest

from anchorjax.base.errors import IN_COMMAND

os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def _check_shapes():
    """Check the geometry's annotated shapes on every call, from all the modules that import it later."""
    from beartype import beartype
    from jaxtyping import jaxtyped

    from anchorjax.ops import geometry

    for name, function in list(vars(geometry).items()):
        if inspect.isfunction(function) and function.__module__ == geometry.__name__:
            setattr(geometry, name, jaxtyped(typechecker=beartype)(function))


_check_shapes()


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real label sets, which is not part of the repository."""
    path = Path(os.environ.get("ANCHORJAX_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not path.is_dir():
        pytest.skip("the real label sets are not here")
    return path


@pytest.fixture
def compilations():
    """A list that grows by one whenever JAX compiles a program."""
    import jax.monitoring

    events = []

    def listen(event, seconds, **_):
        if event.endswith("backend_compile_duration"):
            events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    yield events
    jax.monitoring.unregister_event_duration_listener(listen)


@pytest.fixture(autouse=True)
def errors_name_flags():
    """Word errors as the command does, so that a test can check the flag that one gives."""
    wording = IN_COMMAND.set(True)
    yield
    IN_COMMAND.reset(wording)
