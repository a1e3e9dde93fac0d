"""Whisper's transcript of up to 30 s, in the language spoken, or nothing where it would be invented."""

import re
import zlib
from collections.abc import Sequence
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers

from harken.core.arrays import Floats
from harken.core.sounds import Sound
from harken.encoders.pretrained import network, settings
from harken.encoders.windows import at_rate

_MOST_NO_SPEECH, _LEAST_LOG_CHANCE, _MOST_COMPRESSION = 0.6, -1.0, 2.4
"""Whisper's own limits."""
_STOCK = re.compile(r"(you|thank you( very much)?|(thanks|thank you) for watching|bye)\W*", re.IGNORECASE)
"""What subtitles say over applause and closing music, and so Whisper too."""
_SOME_DOUBT = 0.15
"""Above this chance that nobody speaks, an unlikely text or a stock phrase is taken for an invention."""
_LEAST_SPREAD = 1e-5
_LEAST_TOKENS, _TOKENS_PER_S = 16, 24


class Transcriber:
    def __init__(self, folder: Path) -> None:
        self.model = network(transformers.AutoModelForSpeechSeq2Seq, folder)
        if self.model.config.model_type != "whisper":
            raise ValueError("it is not a Whisper model")
        self.extractor = settings(transformers.AutoFeatureExtractor, folder)
        self.tokenizer = settings(transformers.AutoTokenizer, folder)
        self.tokens = self.model.generation_config
        self.past = "cache" if "cache" in signature(self.model.forward).parameters else "past_key_values"  # Renamed.
        self.languages = sorted(getattr(self.tokens, "lang_to_id", {}).values())
        self.no_speech, self.end = self.tokens.no_timestamps_token_id - 1, self.tokenizer.eos_token_id

    def __call__(self, sounds: Sequence[Sound]) -> list[str]:
        texts, clips = [""] * len(sounds), at_rate(sounds, self.extractor.sampling_rate)
        rows = np.flatnonzero([sound.own.std() > _LEAST_SPREAD for sound in sounds])
        if len(rows):
            heard = torch.cat([self._heard(clips[row]) for row in rows])
            prompts, doubts, is_speech = self._prompts(heard)
            rows = rows[is_speech.cpu().numpy()]
            limits = [_LEAST_TOKENS + round(_TOKENS_PER_S * sounds[row].duration_s) for row in rows]
            decoded = self._decoded(heard[is_speech], prompts[is_speech], limits)
            for row, (tokens, total), doubt in zip(rows, decoded, doubts[is_speech].tolist(), strict=True):
                texts[row] = self._believed(tokens, total, doubt)
        return texts

    def _heard(self, clip: Floats) -> Any:
        inputs = self.extractor(clip, sampling_rate=self.extractor.sampling_rate, return_tensors="pt")
        return self.model.get_encoder()(inputs["input_features"].to(self.model.device)).last_hidden_state

    def _prompts(self, heard: Any) -> tuple[Any, Any, Any]:
        """The first step of decoding gives both the language and the chance that nobody speaks."""
        start = torch.full((len(heard), 1), self.tokens.decoder_start_token_id, device=heard.device)
        logits = self.model(encoder_outputs=(heard,), decoder_input_ids=start, use_cache=False).logits[:, 0]
        parts, doubts, most = [start], logits.softmax(1)[:, self.no_speech], _MOST_NO_SPEECH
        if self.languages:
            chances, likeliest = logits[:, self.languages].softmax(1).max(1)
            most = chances.clamp(max=most)  # Barks can pass for speech, but for no language in particular.
            parts.append(start.new_tensor(self.languages)[likeliest[:, None]])
            parts.append(torch.full_like(start, self.tokens.task_to_id["transcribe"]))
        parts.append(torch.full_like(start, self.tokens.no_timestamps_token_id))
        return torch.cat(parts, 1), doubts, doubts <= most

    def _decoded(self, heard: Any, step: Any, limits: list[int]) -> list[tuple[list[int], float]]:
        """The likeliest token at each step, and their log chance. A clip leaves the batch when its text ends."""
        said: list[list[int]] = [[] for _ in limits]
        totals, rows, past = np.zeros(len(limits)), list(range(len(limits))), None
        room = self.model.config.max_target_positions - step.shape[1]
        while rows:
            output = self.model(encoder_outputs=(heard,), decoder_input_ids=step, use_cache=True, **{self.past: past})
            logs, step = self._allowed(output.logits[:, -1], is_first=past is None).log_softmax(1).max(1, keepdim=True)
            past = output[1]
            totals[rows] += logs[:, 0].tolist()
            for row, token in zip(rows, step[:, 0].tolist(), strict=True):
                said[row].append(token)
            going = [
                at
                for at, row in enumerate(rows)
                if said[row][-1] != self.end and len(said[row]) < min(limits[row], room)
            ]
            if going and len(going) < len(rows):
                past.batch_select_indices(step.new_tensor(going))
                heard, step = heard[going], step[going]
            rows = [rows[at] for at in going]
        return list(zip(said, totals.tolist(), strict=True))

    def _allowed(self, logits: Any, *, is_first: bool) -> Any:
        barred = [
            *(self.tokens.suppress_tokens or ()),
            *((self.tokens.begin_suppress_tokens or ()) if is_first else ()),
        ]
        logits[:, barred] = logits[:, self.end + 1 :] = -torch.inf
        return logits

    def _believed(self, tokens: list[int], log_chance: float, doubt: float) -> str:
        text: str = self.tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False).strip()
        is_loop = len(text.encode()) > _MOST_COMPRESSION * len(zlib.compress(text.encode()))
        is_doubtful = doubt > _SOME_DOUBT and (log_chance / len(tokens) < _LEAST_LOG_CHANCE or _STOCK.fullmatch(text))
        return "" if is_loop or is_doubtful or not any(map(str.isalnum, text)) else text
