"""Defines which ACL rules a spec may contain, and turns them into the ACL permissions that a server is given.

The permissions always deny the commands that could change roles or the configuration, whatever the rules say. Only the
field `allowConfigGet` can grant CONFIG GET.
"""

import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from keelhold.api.markers import Form

_NAME = "[-A-Za-z0-9_.]+"


def _rule_pattern(character: str) -> str:
    """Returns a regular expression for one ACL rule. `character` matches a character of a key or channel pattern."""
    return (
        f"(~|&|%(R|W|RW|WR)~){character}*|[-+](@{_NAME}|{_NAME}([|]{_NAME})?)|db=[0-9]+(,[0-9]+)*"
        "|(all|reset)(keys|channels|dbs)|(all|no)commands"
    )


_TOP_LEVEL_RULE = _rule_pattern(r"[^\x00-\x20\x7f]")
# A selector is a group of rules in parentheses. The server splits its text into words and interprets quotes and
# escapes, so those characters are not allowed in a selector.
_SELECTOR_RULE = _rule_pattern(r"""[^\x00-\x20\x7f()"'\\]""")
_FORM = Form(
    f"^({_TOP_LEVEL_RULE}|[(]({_SELECTOR_RULE})( ({_SELECTOR_RULE}))*[)])$",
    256,
    "this is not an allowed ACL rule: give one rule in each item, like ~cache:*, &news, +@read, -flushall or "
    "(+get ~other:*). Passwords and the rules on, off and reset are not allowed, because they belong to the operator",
)

Rules = Annotated[tuple[Annotated[str, _FORM], ...], Field(max_length=128)]

# The stamp is a Redis function that the operator stores with the data, to tell how recent a member's data is.
# These commands could remove or replace the stamp, and no ACL category marks them as dangerous.
STAMP_COMMANDS = ("function|flush", "function|delete", "function|restore", "function|load")
# These commands are in @admin but change nothing that the operator depends on, so a rule may grant them by name.
HARMLESS = ("client|list", "lastsave", "role", "slowlog", "latency", "commandlog")
# The search modules of Redis 8 and valkey-bundle also put these read-only commands in @admin.
HARMLESS_SEARCH_COMMANDS = ("ft._list", "ft.config|get", "ft.config|help")
# The search modules' other @admin commands, which change the server's configuration or its internal state.
ADMIN_SEARCH_COMMANDS = ("ft.config", "ft.config|set", "ft._debug", "ft.internal_update", "_ft.config", "_ft.debug")
# This command shows the replication password. No rule can hide one parameter: the servers accept a first-argument rule
# such as +select|2 only for a command that has no subcommands.
CONFIG_GET = "config|get"

# @admin is denied because its commands can change roles, and CONFIG GET shows the replication password.
_FORCED_DENIALS = ("-@admin", *(f"-{command}" for command in STAMP_COMMANDS))
_DENIES_HARMLESS = re.compile("-@(all|admin|dangerous|slow|fast|connection)|nocommands")
_DENIES_HARMLESS_SEARCH = re.compile("-@(all|admin|slow|read|search)|nocommands")
# Unlike other users, `default` may run FUNCTION LOAD.
_DEFAULT_STAMP_DENIALS = tuple(f"-{command}" for command in STAMP_COMMANDS if command != "function|load")
# Sentinel clients check with ROLE that they have reached the primary.
_DEFAULT_ADMIN_COMMANDS = ("+client|list", "+role", "+slowlog|get", "+slowlog|len")
_DEFAULT_PERMISSIONS = ("~*", "&*", "+@all", "-@admin", *_DEFAULT_ADMIN_COMMANDS, *_DEFAULT_STAMP_DENIALS)


def rights_of(rules: Sequence[str]) -> tuple[str, ...]:
    """Returns the ACL permissions for a user with these rules.

    The server applies rules in order, so denials of @admin and of the stamp commands are appended, where no rule can
    override them. Rules that name a harmless @admin command are repeated after the denials, so that they still take
    effect. The server evaluates each selector separately, so each selector gets its own denials.
    """
    guarded = [f"({' '.join(rights_of(parts_of(rule)))})" if rule.startswith("(") else rule for rule in rules]
    named: list[str] = []  # The rules that name a harmless command, except those that a later rule cancels.
    for rule in (rule.lower() for rule in rules):
        if rule.startswith("-@") or rule == "nocommands":
            named = [each for each in named if not _is_revoked_by(rule, each[1:])]
        elif rule[0] in "+-" and is_harmless(rule[1:]):
            named.append(rule)
        elif rule[0] == "-":
            named = [each for each in named if not each.startswith(f"+{rule[1:]}|")]
    return *guarded, *_FORCED_DENIALS, *named


def default_rights(rules: Sequence[str] = ()) -> tuple[str, ...]:
    """Returns the ACL permissions of the user `default`, given `spec.auth.rules`.

    The rules replace the user's usual permissions. But if every rule begins with `-`, that would leave the user with
    nothing, so the rules are subtracted from the usual permissions instead.
    """
    return (*_DEFAULT_PERMISSIONS, *rules) if all(rule.startswith("-") for rule in rules) else rights_of(rules)


def with_config_get(rights: tuple[str, ...]) -> tuple[str, ...]:
    """Returns these ACL permissions with CONFIG GET granted last, so that no denial cancels it."""
    return *rights, f"+{CONFIG_GET}"


def without_config_get(rights: tuple[str, ...]) -> tuple[str, ...]:
    """Returns these ACL permissions without the grant that `with_config_get` adds."""
    return rights[:-1] if rights[-1:] == (f"+{CONFIG_GET}",) else rights


def parts_of(rule: str) -> list[str]:
    """Returns the rules inside a selector such as `(+get ~a:*)`. Any other rule is returned as the only item."""
    return rule[1:-1].split() if rule.startswith("(") else [rule]


def is_harmless(command: str) -> bool:
    """True if this lower-case command is one of the @admin commands that a rule may grant by name."""
    return command in (*HARMLESS, *HARMLESS_SEARCH_COMMANDS) or command.partition("|")[0] in HARMLESS


def _is_revoked_by(denial: str, command: str) -> bool:
    """True if the denial of a category may cover this harmless command, and so cancels an earlier grant of it."""
    categories = _DENIES_HARMLESS_SEARCH if command in HARMLESS_SEARCH_COMMANDS else _DENIES_HARMLESS
    return bool(categories.fullmatch(denial))
