"""A model of transformers or timm, with its own resizing, crop and normalisation."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

from qbench.errors import QbenchError


class Pretrained:
    """The features are the vector that the model's own classifier would read."""

    def __init__(self, folder: Path) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        # Recent NVIDIA cards would round the convolutions' inputs to 10 bits.
        torch.backends.cudnn.conv.fp32_precision = "ieee"
        self.device = "gpu" if torch.cuda.is_available() else "cpu"
        options: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        # Pillow's resizing is what these models were trained and tested with.
        processors = transformers.AutoImageProcessor
        self._processor = processors.from_pretrained(folder, backend="pil", **options)
        config = transformers.AutoConfig.from_pretrained(folder, **options)
        # timm saves this argument, and transformers would pass it twice.
        (getattr(config, "model_args", None) or {}).pop("num_classes", None)
        options |= {"config": config, "dtype": torch.float32, "use_safetensors": True}
        model, loaded = transformers.AutoModel.from_pretrained(
            folder, output_loading_info=True, **options
        )
        # transformers fills what a file lacks with random numbers. A ViT's pooler is such a part.
        self._has_pooler = not loaded["missing_keys"]
        if lacking := sorted(key for key in loaded["missing_keys"] if "pooler." not in key):
            raise QbenchError(f"its files lack some weights, such as {lacking[0]}.")
        # A model of both images and text, such as CLIP, has a part for each.
        model = getattr(model, "vision_model", model)
        self._model = model.eval().to("cuda" if self.device == "gpu" else "cpu")

    def features(self, images: Iterable[Image.Image]) -> NDArray:
        # One at a time, since a batch of photographs at full size would take gigabytes.
        prepared = [self._processor(image, return_tensors="pt")["pixel_values"] for image in images]
        batch = torch.cat(prepared).to(next(self._model.parameters()).device)
        with torch.inference_mode():
            output = self._model(pixel_values=batch)
        pooled = output.get("pooler_output") if self._has_pooler else None
        vectors = output.last_hidden_state[:, 0] if pooled is None else pooled
        return vectors.flatten(1).cpu().numpy()
