"""The Python API inside a host program."""

import subprocess
import sys

HOST_PROGRAM = """
import logging, os, random, signal, sys, warnings
import cv2, numpy as np, pytorch_lightning as pl, torch
from PIL import Image

pl.seed_everything(1, verbose=False)
os.environ["WORLD_SIZE"] = "1"
torch.set_grad_enabled(False)
torch.rand(1), random.random(), np.random.rand()
received = []
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTERM, lambda number, _: received.append(number))

def get_state():
    names = "", "pytorch_lightning", "lightning_fabric", "pytorch_lightning.utilities.rank_zero"
    loggers = map(logging.getLogger, names)
    return {
        "logging": [(logger.level, list(logger.filters), list(logger.handlers)) for logger in loggers],
        "warnings": list(warnings.filters),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "environment": dict(os.environ),
        "rng": (random.getstate(), np.random.get_state()[2], torch.get_rng_state().tolist()),
        "torch": (torch.is_grad_enabled(), torch.get_num_threads()),
    }

cv2.setRNGSeed(5)
expected_sample = cv2.randu(np.zeros(4), 0, 1).tolist()
cv2.setRNGSeed(5)
import torch._dynamo  # Any optimizer imports it, and its dependencies add their own warning filters.
expected = get_state()

import painting2photo
from painting2photo.sand.module import StyleTransfer

image = Image.new("RGB", (48, 40), "teal")
image.paste("yellow", (14, 10, 34, 30))
settings = painting2photo.SandSettings(size=32, iterations=[2], vgg=painting2photo.Vgg(weights=sys.argv[1]))
painting2photo.load("bird", scale=32)(image)
result = painting2photo.sand_paint(image, settings)

training_step = StyleTransfer.training_step
def step_with_signal(self, batch):
    signal.raise_signal(pending_signal)
    training_step(self, batch)
StyleTransfer.training_step = step_with_signal

pending_signal = signal.SIGTERM
assert painting2photo.sand_paint(image, settings) == result and received
pending_signal = signal.SIGINT
try:
    painting2photo.sand_paint(image, settings)
except KeyboardInterrupt:
    print("interrupted")
assert cv2.randu(np.zeros(4), 0, 1).tolist() == expected_sample
print("changed:", [key for key, value in get_state().items() if value != expected[key]])
"""


def test_python_api_neither_exits_nor_changes_the_host(create_vgg_weights):
    command = [sys.executable, "-c", HOST_PROGRAM, create_vgg_weights("vgg16")]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.stdout.splitlines() == ["interrupted", "changed: []"], process.stderr
    assert "GPU available" not in process.stderr and "barebones" not in process.stderr
