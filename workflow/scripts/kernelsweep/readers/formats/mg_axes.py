"""What MadGraph's folder names and banners say of a run."""

import re

_MACHINE = re.compile(r"On \S+ \[CPU: ([^\]]*)\] \[GPU: ([^\]]*)\]")
_FOLDER_MODEL = re.compile(r"/(heft|susy|smeft|nobm)_\w{1,40}\.(?:mad|sa|auto)\b")
_SUBPROCESS = re.compile(r"/P\d{1,3}_(?:Sigma_)?(\w{1,200})")
_BUILD = re.compile(r"build\.(\w{1,20}?)_([dfm])_inl(\d)(?:_hrd(\d))?")
_SETTING = re.compile(r"CUDACPP_RUNTIME_(BLAS\w+|CUBLAS\w+)=(\S*)$|HASBLAS=(\w+)$")
_PRECISIONS = {"d": "double", "f": "float", "m": "mixed"}


def hardware_in(line: str) -> dict[str, str]:
    """The CPU and GPU that a line names, if any."""
    named = _MACHINE.match(line)
    return {"cpu": named[1], "gpu": named[2].removeprefix("none")} if named else {}


def model_of_folder(path: str) -> str | None:
    return found[1] if (found := _FOLDER_MODEL.search(path)) else None


def process_axes(name: str, model: str | None = None) -> dict[str, str]:
    """`name` ends with the initial and the final state. The model is a part of the process's name too."""
    *own_model, initial, final = ["", *name.lower().split("_")][-200:]
    model = model or "_".join(filter(None, own_model)) or "sm"
    return {"process": "_".join(filter(None, (model, initial, final))), "model": model}


def axes_of_path(path: str) -> dict[str, str]:
    subprocess = _SUBPROCESS.search(path)
    axes = process_axes(subprocess[1], model_of_folder(path)) if subprocess else {}
    if build := _BUILD.search(path):
        axes |= {"backend": build[1], "precision": _PRECISIONS[build[2]], "inline": build[3]}
        axes |= {"hardcoded": build[4]} if build[4] else {}
    return axes


class Options:
    """Those of the command line, and those that the scripts print from the environment."""

    def __init__(self) -> None:
        self._set: dict[str, str] = {}

    def read(self, line: str) -> None:
        if found := "BLAS" in line and _SETTING.match(line):
            is_on = found[3] == "hasNoBlas" if found[3] else found[2]
            name = (found[1] or "noblas").lower()
            self._set[name] = name * bool(is_on)

    def axes(self, arguments: str = "") -> dict[str, str]:
        flags = re.findall(r"--(\w+)", arguments)
        options = " ".join(filter(None, [*flags, *self._set.values()]))
        return {"options": options} if options else {}
