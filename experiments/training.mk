# The paper's table, and the training runs: see docs/experiments.md. Pass a script its arguments in ARGS.
.PHONY: paper training-set training training-report training-yolov5 training-torchvision

paper: .venv/ready  ## Reproduce the YOLOv2 paper's table of mean IoU
	.venv/bin/python -m experiments.paper $(ARGS)

training-set: .venv-peers/ready  ## Pack a set for training, with every policy's anchors
	.venv-peers/bin/python -m experiments.training.prepare $(ARGS)

training: .venv/ready  ## Train YOLOv3 in JAX with each policy's anchors
	.venv/bin/python -m experiments.training.compare $(ARGS)

training-report: .venv/ready  ## Print the tables of the finished runs
	.venv/bin/python -m experiments.training.report $(ARGS)

training-yolov5: .venv-peers/ready  ## Train with the yolov5 package and our written YAML
	.venv-peers/bin/python -m experiments.training.in_yolov5 $(ARGS)

training-torchvision: .venv-peers/ready  ## Train torchvision's RetinaNet with our printed settings
	.venv-peers/bin/python -m experiments.training.in_torchvision $(ARGS)
