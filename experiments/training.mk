# The paper's table, and the training runs: see docs/experiments.md. Pass a script its arguments in ARGS.
.PHONY: paper finetune training-set training training-report training-yolov5 training-torchvision training-opencv

paper: .venv/ready  ## Reproduce the YOLOv2 paper's table of mean IoU
	.venv/bin/python -m experiments.paper $(ARGS)

finetune: .venv/ready  ## Fine-tune with current and fitted anchors: ARGS="data.yaml NAME.cfg NAME.weights"
	.venv/bin/python -m experiments.training.finetune $(ARGS)

training-set: .venv-peers/ready  ## Pack a set for training, with every policy's anchors
	.venv-peers/bin/python -m experiments.training.prepare $(ARGS)

training: .venv/ready  ## Train YOLOv3 from scratch with each policy's anchors
	.venv/bin/python -m experiments.training.compare $(ARGS)

training-report: .venv/ready  ## Print the table of the finished runs
	.venv/bin/python -m experiments.training.report $(ARGS)

training-yolov5: .venv-peers/ready  ## Train with the yolov5 package and our written YAML
	.venv-peers/bin/python -m experiments.training.in_yolov5 $(ARGS)

training-torchvision: .venv-peers/ready  ## Fine-tune torchvision's RetinaNet and SSD300 with our printed code
	.venv-peers/bin/python -m experiments.training.in_torchvision $(ARGS)

training-opencv: .venv-peers/ready  ## Check our forward pass against OpenCV's reader of Darknet's files
	.venv-peers/bin/python -m experiments.training.in_opencv $(ARGS)
