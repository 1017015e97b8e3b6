"""Describes a release's interfaces. As a script, it prints what stored/interfaces.json holds."""

import inspect
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import restride

STORED = Path(__file__).parent / "stored"
RESTRIDE = Path(os.environ.get("RESTRIDE", STORED.parents[2] / "target/debug/restride")).resolve()

SUBCOMMANDS = ["opt", "explain", "check", "run", "fuzz", "probe"]
SUBCOMMANDS += ["rules list", "rules test", "rules prove"]

JSON_COMMANDS = [
    "opt hazardous.sexp --emit json",
    "explain hazardous.sexp --format json",
    "explain written.sexp --rules rules.sexp --format json",
    "check hazardous.sexp --format json",
    "rules list rules.sexp --format json",
    "rules list --functions --format json",
    "rules test rules.sexp --rule cancel --count 5 --seed 1 --format json",
    "rules prove rules.sexp --rule cancel --rank 1 --format json",
    "probe get_huge_bound --python PYTHON --device cpu --timeout 120 --format json",
]


def command(line, folder=STORED):
    words = [sys.executable if word == "PYTHON" else word for word in shlex.split(line)]
    # z3 is beside the interpreter.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    return subprocess.run(
        [RESTRIDE, *words],
        cwd=folder,
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
    )


def flags(subcommand):
    options = re.findall(r"^ +(?:(-\w), )?(--[\w-]+)", command(f"{subcommand} -h").stdout, re.M)
    return sorted({flag for spellings in options for flag in spellings if flag})


def keys(line):
    """The path of each key that a command prints."""

    def walk(value, path):
        if isinstance(value, dict):
            for key, item in value.items():
                yield f"{path}.{key}"
                yield from walk(item, f"{path}.{key}")
        elif isinstance(value, list):
            for item in value:
                yield from walk(item, f"{path}[]")

    return sorted(set(walk(json.loads(command(line).stdout), "")))


def rule_functions():
    listed = json.loads(command("rules list --functions --format json").stdout)["functions"]
    return sorted(f"{each['name']}/{len(each['parameters'])}" for each in listed)


def parameters(function):
    """The parameters as a signature spells them, without annotations."""
    signature = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    return str(inspect.Signature(bare))[1:-1]


def python_names():
    """Each public name of the package and of its classes, with its parameters if it has any."""
    names = {name: getattr(restride, name) for name in restride.__all__}
    names["nn.value_and_grad"] = restride.nn.value_and_grad
    for name, owner in list(names.items()):
        if inspect.isclass(owner):
            members = (member for member in vars(owner) if not member.startswith("_"))
            names.update({f"{name}.{member}": getattr(owner, member) for member in members})
    return {
        name: parameters(value) if inspect.isroutine(value) else None
        for name, value in names.items()
    }


if __name__ == "__main__":
    interfaces = {
        "flags": {subcommand: flags(subcommand) for subcommand in SUBCOMMANDS},
        "keys": {line: keys(line) for line in JSON_COMMANDS},
        "rule_functions": rule_functions(),
        "python": python_names(),
    }
    print(json.dumps(interfaces, indent=1))
