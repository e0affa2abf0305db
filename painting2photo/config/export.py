"""The schema of conf/apply/export.yaml."""

from dataclasses import dataclass, field
from pathlib import Path

from painting2photo.errors import require


@dataclass
class ExportConfig:
    """The settings of the export command. Its YAML file holds the defaults and the help text."""

    model: str
    output: Path
    direction: str
    bits: int
    overwrite: bool
    one_way: bool = False
    plugins: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        require(
            self.output.suffix in (".onnx", ".safetensors"),
            f"output={self.output} must end in .onnx or .safetensors",
        )
        require(self.bits in (8, 16), f"bits={self.bits} must be 16 or 8")
        require(self.bits == 16 or self.output.suffix != ".onnx", "bits=8 needs output=NAME.safetensors")
        require(self.overwrite or not self.output.exists(), f"{self.output} exists: pass overwrite=true")
