"""python -m painting2photo.export model=bird output=bird.onnx"""

from painting2photo.cli.runner import pause_garbage_collection, run_hydra_command
from painting2photo.config.export import ExportConfig


def run_export(config: ExportConfig) -> None:
    with pause_garbage_collection():  # torch is imported only after the config is validated.
        from painting2photo.inference.export import export_model

        export_model(config)


def main() -> None:
    run_hydra_command("apply/export", ExportConfig, run_export)


if __name__ == "__main__":
    main()
