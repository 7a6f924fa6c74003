"""One question about one picture, to a local model or to an OpenAI-compatible server."""

import base64
import io
import math
import os
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import Any

from PIL import Image

from diffatd.base.errors import DiffATDError, InputError
from diffatd.base.extras import need
from diffatd.bench.hub import pretrained

FIRST_PAUSE, LONGEST_PAUSE = 1.0, 30.0
LONGEST_WAIT = 600.0  # A server that asks for more is given up on.
PASSING = (408, 409, 429, 500, 502, 503, 504, 520, 521, 522, 523, 524, 529)
# Some servers put the opening tag in the prompt, and a reply may be cut off before the closing one.
THINKING = re.compile(r"\A.*</think(?:ing)?>|<think(?:ing)?>.*", re.S | re.I)


def check_url(url: str) -> None:
    need("httpx")
    if not isinstance(url, str) or not url.startswith(("http://", "https://")):
        raise InputError(f"url must be like http://localhost:8000/v1, not {url!r}.")


def ask_server(
    picture: Image.Image, prompt: str, model: str, url: str, timeout: float, retries: int
) -> str:
    """The answer without its thinking; empty if of the wrong form. Passing faults are retried."""
    httpx, png = need("httpx"), io.BytesIO()
    picture.save(png, "png")
    image = {"url": f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"}
    content = [{"type": "text", "text": prompt}, {"type": "image_url", "image_url": image}]
    body = {"model": model, "messages": [{"role": "user", "content": content}]}
    key = os.environ.get("OPENAI_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    for attempt in range(retries + 1):
        pause = min(FIRST_PAUSE * 2**attempt, LONGEST_PAUSE)
        try:
            response = httpx.post(
                f"{url.rstrip('/')}/chat/completions", json=body, headers=headers, timeout=timeout
            )
        except httpx.RequestError as error:
            fault = f"{type(error).__name__} ({error})"
        else:
            status = _status(response)
            if status < 300:
                return THINKING.sub("", _text(response))
            fault = f"status {status} ({response.text[:200]})"
            pause = _pause_asked(response.headers.get("retry-after", ""), pause)
            if pause > LONGEST_WAIT:
                fault += f" and asked for a wait of {pause:.0f} s"
            if status not in PASSING or pause > LONGEST_WAIT:
                break
        if attempt < retries:
            time.sleep(pause)
    raise DiffATDError(
        f"{url} gave {fault} on try {attempt + 1}; check the url, the model and OPENAI_API_KEY."
    )


def ask_local(
    picture: Image.Image, prompt: str, model: str, device: str, choices: Sequence[str], count: int
) -> list[int]:
    """Which `count` of the choices the model names, when it is allowed to say nothing else."""
    processor, net = _local(model, device)
    content = [{"type": "image"}, {"type": "text", "text": prompt}]
    chat = processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True
    )
    inputs = processor(text=chat, images=[picture], return_tensors="pt").to(net.device)
    spellings = processor.tokenizer([f" {text}" for text in choices], add_special_tokens=False)
    return choose(net, inputs, spellings["input_ids"], count)


def choose(net: Any, inputs: Any, spellings: Sequence[Sequence[int]], count: int) -> list[int]:
    """Greedy decoding, held to `count` different spellings. None may be the start of another."""
    start, count = inputs["input_ids"].shape[1], min(count, len(spellings))
    numbers = {tuple(spelling): number for number, spelling in enumerate(spellings)}

    def read(ids: Any) -> tuple[list[int], tuple[int, ...]]:
        """The choices so far, and the tokens after the last of them."""
        chosen, begun = list[int](), tuple[int, ...]()
        for token in ids[start:].tolist():
            if (begun := (*begun, token)) in numbers:
                chosen, begun = [*chosen, numbers[begun]], ()
        return chosen, begun

    def allowed(_: int, ids: Any) -> list[int]:
        chosen, begun = read(ids)
        left = (s for s, n in numbers.items() if n not in chosen and s[: len(begun)] == begun)
        return list({spelling[len(begun)] for spelling in left})

    answer = net.generate(
        **inputs,
        max_new_tokens=count * max(map(len, spellings)),
        do_sample=False,
        num_beams=1,
        prefix_allowed_tokens_fn=allowed,
        stopping_criteria=[lambda ids, scores, **_: len(read(ids[0])[0]) == count],
    )
    return read(answer[0])[0]


@cache
def _local(model: str, device: str) -> tuple[Any, Any]:
    processor = pretrained("AutoProcessor", model)
    # Or a small picture would be enlarged and cut into seventeen.
    processor.image_processor.do_image_splitting = False
    return processor, pretrained("AutoModelForImageTextToText", model, device)


def _status(response: Any) -> int:
    """A gateway that has already sent 200 reports a later failure in the body."""
    with suppress(ValueError, LookupError, TypeError, AttributeError):
        body = response.json()
        if response.is_success and (error := body.get("error") or body["choices"][0]["error"]):
            code = str(error.get("code")) if isinstance(error, dict) else ""
            return int(code) if re.fullmatch(r"[45]\d\d", code) else 500
    return response.status_code


def _pause_asked(header: str, otherwise: float) -> float:
    """Retry-After is seconds, or a date."""
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(header)
        seconds = mktime_tz(date) - time.time() if date else float(header)
        if math.isfinite(seconds):
            return max(seconds, 0)
    return otherwise


def _text(response: Any) -> str:
    try:
        content = response.json()["choices"][0]["message"]["content"] or ""
        if isinstance(content, list):  # In parts, of which some may be thinking.
            return " ".join(part["text"] for part in content if part["type"] == "text")
        return str(content)
    except (ValueError, LookupError, TypeError):
        return ""
