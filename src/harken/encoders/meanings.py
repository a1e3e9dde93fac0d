"""Unit vectors for what a text says and what a picture shows."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL.Image import Image, Resampling
from torch.nn.functional import normalize

from harken.core.arrays import Floats
from harken.encoders.pretrained import network, settings

_MOST_TOKENS, _BATCH_PIECES, _SIDE = 128, 32, 224


class Reader:
    """A sentence model, such as MiniLM. A long text is read in pieces of the length that those are trained on."""

    def __init__(self, folder: Path) -> None:
        self.model = network(transformers.AutoModel, folder)
        self.tokenizer = settings(transformers.AutoTokenizer, folder)
        pooling = folder / "1_Pooling" / "config.json"
        self.takes_first = pooling.is_file() and json.loads(pooling.read_bytes()).get("pooling_mode_cls_token")
        self(["A model of another kind fails here."])

    def __call__(self, texts: Sequence[str]) -> Floats:
        options = {"padding": True, "truncation": True, "return_overflowing_tokens": True, "return_tensors": "pt"}
        inputs = self.tokenizer(list(texts), max_length=_MOST_TOKENS, **options).to(self.model.device)
        owners = inputs.pop("overflow_to_sample_mapping")
        batches = torch.arange(len(owners)).split(_BATCH_PIECES)
        sums = torch.cat([self._sums({name: values[rows] for name, values in inputs.items()}) for rows in batches])
        vectors = sums.new_zeros(len(texts), sums.shape[1]).index_add(0, owners, sums)
        return np.asarray(normalize(vectors).cpu(), np.float32)

    def _sums(self, inputs: dict[str, Any]) -> Any:
        states, mask = self.model(**inputs).last_hidden_state, inputs["attention_mask"][..., None]
        return states[:, 0] * mask.sum(1) if self.takes_first else (states * mask).sum(1)


class Viewer:
    """A vision transformer, such as DINOv2. It sees the whole picture, as the usual crop may lose the dog."""

    def __init__(self, folder: Path) -> None:
        self.model = network(transformers.AutoModel, folder)
        scaling = json.loads((folder / "preprocessor_config.json").read_bytes())
        self.mean, self.spread = (np.array(scaling[name], np.float32) for name in ("image_mean", "image_std"))
        if self._states(np.zeros((1, *self._size(1), 3), np.float32)).ndim != 3:
            raise ValueError("it is not a vision transformer")

    def __call__(self, pictures: Sequence[Image]) -> Floats:
        """The mean of their class tokens. They show one scene, so all get the shape of the first."""
        size = self._size(pictures[0].width / pictures[0].height)
        pixels = np.stack([np.asarray(picture.resize(size, Resampling.BICUBIC), np.float32) for picture in pictures])
        tokens = self._states(np.asarray((pixels / 255 - self.mean) / self.spread, np.float32))[:, 0]
        return np.asarray(normalize(normalize(tokens).mean(0), dim=0).cpu(), np.float32)

    def _size(self, aspect: float) -> tuple[int, int]:
        """DINO takes any whole number of patches, and gets about as many as in its usual square."""
        config = self.model.config
        if not config.model_type.startswith("dino"):
            return config.image_size, config.image_size
        across, down = (max(round(_SIDE * math.sqrt(one) / config.patch_size), 1) for one in (aspect, 1 / aspect))
        return across * config.patch_size, down * config.patch_size

    def _states(self, pixels: Floats) -> Any:
        return self.model(pixel_values=torch.from_numpy(pixels).permute(0, 3, 1, 2).to(self.model.device))[0]
