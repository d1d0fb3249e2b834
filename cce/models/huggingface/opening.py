"""From a model's name to a `Network` of its kind."""

import atexit
import shutil
import tempfile
from functools import partial
from pathlib import Path

import orjson

from cce.messages import first_line, note
from cce.models.huggingface.kinds import kind_named
from cce.models.huggingface.locate import Location, are_modules_known, locate
from cce.models.huggingface.network import Network
from cce.models.huggingface.prepared import folder_of, is_whole, prepare
from cce.models.huggingface.profile import PROFILE_FILE, Modules, Profile
from cce.models.loaded import kept
from cce.models.options import Runtime


def open_network(name: str, runtime: Runtime) -> Network:
    """The model, whose weights are loaded when it first runs."""
    location = locate(name, runtime.revision)
    profile, folder = _load_profile(location, runtime.trust_remote_code)
    kind = kind_named(profile.kind)
    return kept((location, folder, runtime), lambda: kind(location, profile, folder, runtime))


def _load_profile(location: Location, trust_remote_code: bool) -> tuple[Profile, Path]:
    """The profile, and the folder that holds it, with the tokenizer and the modules' weights."""

    def build(folder: Path) -> None:
        from cce.models.huggingface.inspection.model import write_profile

        write_profile(location, trust_remote_code, folder)

    folder = folder_of(location, trust_remote_code) / "profile"
    is_known = is_whole(folder) or are_modules_known(location)
    try:
        # What was found out offline is kept apart, so that a run that reaches the hub asks it.
        folder = prepare(folder if is_known else folder.with_name("profile-offline"), build)
    except OSError as error:
        note(f"cannot write to the cache ({first_line(error)}), so each start is slow")
        folder = Path(tempfile.mkdtemp())
        atexit.register(partial(shutil.rmtree, folder, ignore_errors=True))
        build(folder)
    fields = orjson.loads((folder / PROFILE_FILE).read_bytes())
    modules = fields.pop("modules")
    fields["are_modules_known"] = is_known
    return Profile(**fields, modules=modules and Modules(**modules)), folder
