# %% [markdown]
# # painting2photo from Python
# Run it as a script, or cell by cell in an editor. It writes to outputs/python_api, and downloads nothing.

# %%
from pathlib import Path

from PIL import Image

import painting2photo
from painting2photo.cli.composition import compose_train_config
from painting2photo.data.builtin import ensure_builtin_dataset
from painting2photo.training.pipeline import run_training

output_directory = Path("outputs/python_api")
output_directory.mkdir(parents=True, exist_ok=True)
painting = Image.open(min((ensure_builtin_dataset() / "testA").iterdir()))  # Or a scan of your own.

# %% [markdown]
# ## A painting to a photo
# A model is a function of PIL images, arrays and tensors.

# %%
translate = painting2photo.load("landscape")
photo = translate(painting)
photo.save(output_directory / "photo.png")

# %% [markdown]
# ## A photo to a sand painting

# %%
settings = painting2photo.SandSettings(method="instant", size=128)
painting2photo.sand_paint(photo, settings).save(output_directory / "sand.png")

# %% [markdown]
# ## Training
# The settings are those of the train command. With no data set, it uses small built-in images.

# %%
overrides = ["experiment=cyclegan", "trainer.max_steps=4", "evaluator=none", "logger=csv"]
config = compose_train_config([*overrides, f"output={output_directory / 'run'}"])
results = run_training(config)
print(results.name, results.losses)
painting2photo.load(config.output)(painting).save(output_directory / "trained.png")
