from pathlib import Path

import torch

torch.ops.load_library(Path(__file__).with_name("libstarter.so"))

scale = torch.ops.starter.scale
