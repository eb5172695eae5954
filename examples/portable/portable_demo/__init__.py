from pathlib import Path

import torch

torch.ops.load_library(Path(__file__).with_name("libdemo.so"))

axpy = torch.ops.demo.axpy
rms_norm = torch.ops.demo.rms_norm
adam = torch.ops.demo.adam
dropout = torch.ops.demo.dropout
nonzero = torch.ops.demo.nonzero
quantize = torch.ops.demo.quantize
