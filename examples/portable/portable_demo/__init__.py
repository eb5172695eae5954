from pathlib import Path

import torch

torch.ops.load_library(Path(__file__).with_name("libdemo.so"))

axpy = torch.ops.demo.axpy
rms_norm = torch.ops.demo.rms_norm
