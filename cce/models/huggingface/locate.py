"""From a model's name to the exact files that it stands for."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import orjson

from cce.callers import on_return
from cce.files import content_digest
from cce.messages import Error, first_line, quote
from cce.records.signature import BY_CONTENT, digest

_COMMIT = re.compile("[0-9a-f]{40}")
_SETTINGS = [
    "config*.json",
    "modules.json",
    "sentence_*.json",
    "[0-9]_*/*.json",
    "[0-9]_Dense/*",
    "[0-9]_LayerNorm/*",
]
_MODEL_FILES = (".json", ".txt", ".safetensors", ".bin", ".model", ".py", ".jinja")


@dataclass(frozen=True)
class Location:
    """One exact version of a model: on the hub, or in a folder."""

    name: str
    version: str  # a commit, or a digest of the content of a folder's files
    folder: Path | None = None

    @property
    def label(self) -> str:
        """As a signature names it."""
        return (BY_CONTENT if self.folder else f"{self.name}@") + self.version[:12]


def locate(name: str, revision: str | None = None) -> Location:
    """A model that is already downloaded keeps its commit, and the network is not asked."""
    folder = Path(name).expanduser()
    is_path = name.startswith((".", "/", "~")) or name.count("/") > 1
    if any((folder / marker).is_file() for marker in ("config.json", "modules.json")):
        if revision:
            raise Error(f"{name} is a folder, which has no --revision")
        folder = folder.resolve()
        files = [*folder.glob("*"), *folder.glob("[0-9]*_*/*")]
        own = sorted(f for f in files if f.suffix in _MODEL_FILES and not f.name.startswith("."))
        version = digest((str(file.relative_to(folder)), content_digest(file)) for file in own)
        return Location(name, version, folder)
    if is_path or folder.is_file():
        hint = "; for a file of word vectors, write static:FILE" if folder.is_file() else ""
        raise Error(f"{quote(name, 200)} is not a folder with a model's config.json{hint}")
    commit = revision if _COMMIT.fullmatch(revision or "") else _downloaded_commit(name, revision)
    return Location(name, commit or _download_settings(name, revision).name)


def settings_folder(location: Location) -> Path:
    """A folder with the model's small files: its configuration and any modules."""
    return location.folder or _download_settings(location.name, location.version)


def are_modules_known(location: Location) -> bool:
    """Whether the model's files show which sentence-transformers modules it has, if any.

    Plain transformers does not download their files, so offline their absence proves nothing.
    """
    import huggingface_hub as hub

    folder = settings_folder(location)
    if location.folder or (folder.parents[1] / "trees" / f"{location.version}.json").is_file():
        return True  # with that list of the commit's files, the hub refuses a folder that lacks one
    if (folder / "modules.json").is_file():
        modules = orjson.loads((folder / "modules.json").read_bytes())
        needed = [each["path"] for each in modules if each["type"].endswith(("Pooling", "Dense"))]
        return all((folder / path / "config.json").is_file() for path in needed)
    try:
        hub.hf_hub_download(location.name, "modules.json", revision=location.version)
    except hub.errors.RemoteEntryNotFoundError:
        return True
    except OSError:  # offline, where the hub's cache may have noted that there is no such file
        noted = hub.try_to_load_from_cache(location.name, "modules.json", revision=location.version)
        return noted is hub._CACHED_NO_EXIST
    return are_modules_known(location)


def _downloaded_commit(name: str, revision: str | None) -> str | None:
    # The cache's layout is documented; the hub's own reader would cost a quick check 0.2 s.
    from huggingface_hub.constants import HF_HUB_CACHE

    reference = Path(HF_HUB_CACHE, "models--" + name.replace("/", "--"), "refs", revision or "main")
    commit = reference.read_text().strip() if os.path.isfile(reference) else ""
    return commit if _COMMIT.fullmatch(commit) else None


def _download_settings(name: str, revision: str | None) -> Path:
    import huggingface_hub as hub
    from huggingface_hub.utils import disable_progress_bars, logging

    on_return(logging.set_verbosity, logging.get_verbosity())
    logging.set_verbosity_error()
    try:
        with disable_progress_bars():
            return Path(hub.snapshot_download(name, revision=revision, allow_patterns=_SETTINGS))
    except (OSError, ValueError) as error:
        refuse_if_gated(error, name)
        at = f" at {quote(revision)}" if revision else ""
        status = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)
        cause = f"HTTP {status}" if status else first_line(error).partition(". ")[0]
        if_private = "run `hf auth login` if it is private, " if status in (401, 404) else ""
        raise Error(
            f"cannot get the model {quote(name)}{at} from Hugging Face ({cause}); "
            f"check its name, {if_private}or give the path of a folder that holds it"
        ) from None


def refuse_if_gated(error: BaseException | None, name: str) -> None:
    """Say how to get access, if the error or one behind it is the hub's refusal."""
    from huggingface_hub.errors import GatedRepoError

    while error is not None and not isinstance(error, GatedRepoError):
        error = error.__cause__
    if error is not None:
        raise Error(
            f"{name} is gated; accept its terms at https://huggingface.co/{name}, "
            "then run `hf auth login` or set HF_TOKEN"
        ) from None
