"""A model of transformers or timm, with its own resizing, crop and normalisation."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
import transformers
from numpy.typing import NDArray
from PIL import Image

from qbench.support.errors import QbenchError

LOCAL = {"local_files_only": True, "trust_remote_code": False}
BLANK = Image.new("RGB", (224, 224))
CLASS_TOKENS = ("cls_token", "class_embedding")
NORMS = (torch.nn.LayerNorm, torch.nn.GroupNorm, torch.nn.BatchNorm2d)


class Pretrained:
    """The features are the pooler's output, or else what the model's own classifier reads.

    With `first_token`, a model without a pooler gives its first token, whatever that is.
    """

    def __init__(self, folder: Path, first_token: bool) -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        # Recent NVIDIA cards would round the convolutions' inputs to 10 bits.
        torch.backends.cudnn.conv.fp32_precision = "ieee"
        self.device = "gpu" if torch.cuda.is_available() else "cpu"
        # Pillow's resizing is what these models were trained and tested with.
        processors = transformers.AutoImageProcessor
        self._processor = processors.from_pretrained(folder, backend="pil", **LOCAL)
        config = transformers.AutoConfig.from_pretrained(folder, **LOCAL)
        # timm saves this argument, and transformers would pass it twice.
        (getattr(config, "model_args", None) or {}).pop("num_classes", None)
        self._model, missing = _load(transformers.AutoModel, folder, config)
        # transformers fills what a file lacks with random numbers. A ViT's pooler is such a part.
        self._has_pooler = not missing
        _refuse_missing(key for key in missing if "pooler." not in key)
        # A model of both images and text, such as CLIP, has a part for each.
        self._model = getattr(self._model, "vision_model", self._model)
        self._vectors = self._pooled_or_first
        if not first_token:
            self._choose_vectors(folder)
        self._model.to("cuda" if self.device == "gpu" else "cpu")
        # A model that cannot run fails here, where the message names it.
        self.features([BLANK])

    @torch.inference_mode()
    def features(self, images: Iterable[Image.Image]) -> NDArray:
        # One at a time, since a batch of photographs at full size would take gigabytes.
        prepared = [self._pixels(image) for image in images]
        # Some models keep an image's proportions, and padding would change its features.
        is_alike = len({pixels.shape for pixels in prepared}) == 1
        batches = [torch.cat(prepared)] if is_alike else prepared
        device = next(self._model.parameters()).device
        vectors = torch.cat([self._vectors(batch.to(device)) for batch in batches])
        return vectors.flatten(1).cpu().numpy()

    def _pixels(self, image: Image.Image) -> torch.Tensor:
        return self._processor(image, return_tensors="pt")["pixel_values"]

    def _choose_vectors(self, folder: Path) -> None:
        config = self._model.config
        with torch.no_grad():
            output = self._model(pixel_values=self._pixels(BLANK))
        if self._has_pooler and output.get("pooler_output") is not None:
            return
        if type(config) in transformers.MODEL_FOR_IMAGE_CLASSIFICATION_MAPPING:
            # Free its memory first.
            del self._model
            self._model, self._head = _load_classifier(folder, config)
            self._vectors = self._input_of_head
            return
        shape = list(getattr(output.get("last_hidden_state"), "shape", []))
        # Only a square map shows that its channels come first. A decoder's tokens are queries.
        is_map = len(shape) == 4 and shape[2] == shape[3]
        if not (len(shape) == 3 or is_map) or getattr(config, "is_encoder_decoder", False):
            raise QbenchError(
                f"a model of the type {config.model_type} gives no vector for the whole image. "
                "Name one that was trained to classify or to embed images."
            )
        if config.model_type == "vit_mae":
            config.mask_ratio = 0.0
            self._vectors = self._unmasked_class_token
        elif is_map or not any(name.endswith(CLASS_TOKENS) for name in self._model.state_dict()):
            self._vectors = self._mean

    def _pooled_or_first(self, batch: torch.Tensor) -> torch.Tensor:
        output = self._model(pixel_values=batch)
        pooled = output.get("pooler_output") if self._has_pooler else None
        return output.last_hidden_state[:, 0] if pooled is None else pooled

    def _input_of_head(self, batch: torch.Tensor) -> torch.Tensor:
        seen: list[torch.Tensor] = []
        with self._head.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
            self._model(pixel_values=batch)
        return seen[0]

    def _unmasked_class_token(self, batch: torch.Tensor) -> torch.Tensor:
        # Even with no mask, it sorts the patches by random noise, which changes the last digits.
        n_patches = self._model.embeddings.patch_embeddings.num_patches
        order = torch.arange(n_patches, device=batch.device).expand(len(batch), -1)
        return self._model(pixel_values=batch, noise=order).last_hidden_state[:, 0]

    def _mean(self, batch: torch.Tensor) -> torch.Tensor:
        hidden = self._model(pixel_values=batch).last_hidden_state
        return hidden.mean(1 if hidden.ndim == 3 else (2, 3))


def _load(auto_class: Any, folder: Path, config: Any) -> tuple[Any, set[str]]:
    """Also return the names of the weights that the files lack."""
    options = {"config": config, "dtype": torch.float32, "use_safetensors": True}
    model, loaded = auto_class.from_pretrained(folder, output_loading_info=True, **options, **LOCAL)
    return model.eval(), set(loaded["missing_keys"])


def _load_classifier(folder: Path, config: Any) -> tuple[Any, torch.nn.Module]:
    """Return the model with its head, and the head. Of a distilled model's two, take the first."""
    config.num_labels = config.num_labels or 1
    model, missing = _load(transformers.AutoModelForImageClassification, folder, config)
    heads = [part for part in model.children() if isinstance(part, torch.nn.Linear)]
    if not heads:
        raise QbenchError("it has no pooler and no linear classifier. Name another model.")
    # A head's weights are not used, and a new normalisation layer has no random ones.
    parts = {key: model.get_submodule(key.rpartition(".")[0]) for key in missing}
    _refuse_missing(
        key for key, part in parts.items() if part not in heads and not isinstance(part, NORMS)
    )
    return model, heads[0]


def _refuse_missing(keys: Iterable[str]) -> None:
    if first := min(keys, default=None):
        raise QbenchError(f"its files lack some weights, such as {first}.")
