"""Answers the commands that ask about the group: SENTINEL, INFO and ROLE."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from keelhold.sentinel.descriptions import Describer
from keelhold.sentinel.replies import Error, Null, Reply, Status, Verbatim
from keelhold.sentinel.roles import Roles
from keelhold.sentinel.settings import PORT
from keelhold.sentinel.watcher import Watcher

_OLDEST_VERSION = "7.2.0"
_VALKEY_SPELLINGS = {"get-primary-addr-by-name": "get-master-addr-by-name", "primary": "master", "primaries": "masters"}
_CHANGING = {"config", "debug", "failover", "flushconfig", "monitor", "remove", "reset", "set", "simulate-failure"}
_NO_PRIMARY = "MASTERDOWN the group has no primary that accepts writes. Try again"


def refusal(command: str) -> Error:
    """Returns the error for a command that would change something."""
    return Error(
        f"ERR {command.upper()} is not allowed, because this endpoint only reports what the Keelhold operator has "
        "decided. Edit the Redis object, or run `kubectl keelhold switchover` to change the primary"
    )


def wrong_arguments(command: str) -> Error:
    return Error(f"ERR wrong number of arguments for '{command}' command")


def name_of(word: bytes) -> str:
    """Returns a command's name in lower case, shortened so that an error can quote it."""
    return word[:64].decode(errors="replace").lower()


@dataclass(frozen=True)
class Queries:
    """Answers one command of one client."""

    watcher: Watcher
    describer: Describer

    @property
    def version(self) -> str:
        """The version of Redis that the members are compatible with. Clients choose their commands by it."""
        return next((member.version for member in self.watcher.members), _OLDEST_VERSION)

    async def sentinel(self, word: bytes, arguments: list[bytes]) -> Reply:
        """Runs the subcommand `word` of SENTINEL. Raises `Error` if it fails."""
        typed = name_of(word)
        subcommand = _VALKEY_SPELLINGS.get(typed, typed)
        about_all = {"masters": self._masters, "myid": self._my_id}
        about_one: dict[str, Callable[[], Awaitable[Reply]]] = {
            "get-master-addr-by-name": self._primary_address,
            "master": self._master,
            "replicas": self._replicas,
            "slaves": self._replicas,
            "sentinels": self._sentinels,
            "ckquorum": self._check_quorum,
        }
        if subcommand in _CHANGING:
            raise refusal(f"sentinel {subcommand}")
        if subcommand not in about_all | about_one:
            known = ", ".join(sorted([*about_all, *about_one])).upper()
            raise Error(f"ERR unknown subcommand '{typed}'. This endpoint answers {known}")
        if len(arguments) != (0 if subcommand in about_all else 1):
            raise wrong_arguments(f"sentinel|{typed}")
        if subcommand in about_all:
            return await about_all[subcommand]()
        if arguments[0] == self.describer.settings.master_name.encode():
            return await about_one[subcommand]()
        if subcommand == "get-master-addr-by-name":
            return Null.ARRAY
        raise Error("ERR No such master with that name")

    def role(self) -> Reply:
        return ["sentinel", [self.describer.settings.master_name]]

    async def info(self, words: list[bytes]) -> Reply:
        """Returns the named sections of INFO, or all of them."""
        wanted = set(map(name_of, words))
        if not wanted or wanted & {"all", "default", "everything"}:
            wanted = {"server", "sentinel"}
        sections = []
        if "server" in wanted:
            identity = f"run_id:{await self._my_id()!s}", f"tcp_port:{PORT}"
            sections.append(["# Server", f"redis_version:{self.version}", "redis_mode:sentinel", *identity])
        if "sentinel" in wanted:
            groups = [self.describer.info_line(roles)] if (roles := await self.watcher.find()) else []
            sections.append(["# Sentinel", f"sentinel_masters:{len(groups)}", "sentinel_tilt:0", *groups])
        return Verbatim("\r\n".join("".join(f"{line}\r\n" for line in section) for section in sections))

    async def _my_id(self) -> Reply:
        return self.describer.sentinel_id(self.describer.settings.member)

    async def _masters(self) -> Reply:
        return [self.describer.primary(roles)] if (roles := await self.watcher.find()) else []

    async def _primary_address(self) -> Reply:
        return self.describer.address(roles.primary) if (roles := await self.watcher.find()) else Null.ARRAY

    async def _master(self) -> Reply:
        return self.describer.primary(await self._required_roles())

    async def _replicas(self) -> Reply:
        roles = await self.watcher.find()
        return [self.describer.replica(member, roles.primary) for member in roles.replicas] if roles else []

    async def _sentinels(self) -> Reply:
        return self.describer.other_sentinels([member.name for member in self.watcher.members])

    async def _check_quorum(self) -> Reply:
        usable = len((await self._required_roles()).replicas) + 1
        return Status(f"OK {usable} usable Sentinels. The primary accepts writes")

    async def _required_roles(self) -> Roles:
        if roles := await self.watcher.find():
            return roles
        raise Error(_NO_PRIMARY)
