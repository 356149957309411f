"""Converts the lines of a redis.conf, and the flags of a server's command line."""

import re
import shlex
from collections.abc import Iterable

from keelhold.api.directives import fault_of
from keelhold.cli.convert.draft import Draft
from keelhold.cli.convert.source import Source

# A server adds up the lines of these parameters. For any other, the last line wins.
_CUMULATIVE = ("save", "client-output-buffer-limit")
_ALREADY_SO = (["appendonly", "yes"], ["protected-mode", "no"], ["daemonize", "no"], ["port", "6379"], ["dir", "/data"])
_NAME = re.compile(r"[a-z][a-z0-9_.-]{0,63}")


def convert_lines(draft: Draft, source: Source, lines: Iterable[object]) -> None:
    """Converts lines of a configuration file. `source` is the setting that they come from."""
    for number, line in enumerate((str(line).strip() for line in lines), 1):
        try:
            words = [] if line.startswith("#") else shlex.split(line)
        except ValueError:
            source.leave_part(f"line {number}", "Its quotes are not balanced.")
            continue
        if words and (fault := _convert(draft, words[0].lower(), words[1:])):
            # A word that is not a parameter's name could be a password that has slipped onto its own line.
            is_named = len(words) > 1 and _NAME.fullmatch(words[0].lower())
            source.leave_part(words[0].lower() if is_named else f"line {number}", fault)


def convert_flags(draft: Draft, source: Source, flags: Iterable[object]) -> None:
    """Converts command-line flags such as `--maxmemory 1gb`, whose value may be in the same item or the next."""
    convert_lines(draft, source, re.split(r"(?:^|\s)--", " ".join(map(str, flags))))


def _convert(draft: Draft, name: str, arguments: list[str]) -> str | None:
    """Adds one parameter to the draft. Returns the reason if it cannot be carried over."""
    if not (arguments and _NAME.fullmatch(name)):
        return "It is not a parameter with a value."
    if [name, *map(str.lower, arguments)] in _ALREADY_SO:
        return None
    if name == "rename-command" and arguments[1:] == [""]:
        return draft.deny(arguments[0])
    if name == "loadmodule":
        return _convert_module(draft, arguments[0], arguments[1:])
    config, value = draft.spec.get("config", {}), " ".join(arguments)
    if fault := fault_of(name, value):
        return f"{fault}."
    if name in _CUMULATIVE and value and config.get(name):
        value = f"{config[name]} {value}"
    return draft.put("config", config | {name: value})


def _convert_module(draft: Draft, path: str, arguments: list[str]) -> str | None:
    if path.startswith("/opt/bitnami/"):
        return (
            "That file is only in Bitnami's image. The official image of Redis 8 and valkey-bundle load their own "
            "modules. List any other module in spec.modules, with its path in spec.image."
        )
    draft.advice.append(f"Set spec.image to an image that contains the module {path}.")
    others = [module for module in draft.spec.get("modules", ()) if module["path"] != path]
    return draft.put("modules", [*others, {"path": path} | ({"args": arguments} if arguments else {})])
