"""Runs the commands of one client, and keeps the state of its connection: protocol, login, name and subscriptions."""

import itertools
from collections.abc import Callable, Sequence

from keelhold.sentinel.descriptions import Describer
from keelhold.sentinel.queries import Queries, name_of, refusal, wrong_arguments
from keelhold.sentinel.replies import OK, Error, Null, Reply, Status, encode
from keelhold.sentinel.requests import MAX_ARGUMENTS
from keelhold.sentinel.roles import Roles
from keelhold.sentinel.settings import Mounts
from keelhold.sentinel.subscriptions import Subscriptions
from keelhold.sentinel.watcher import Watcher

_ANY = MAX_ARGUMENTS
# The fewest and the most arguments of each command.
_SUBSCRIBING = {"subscribe": (1, _ANY), "psubscribe": (1, _ANY), "unsubscribe": (0, _ANY), "punsubscribe": (0, _ANY)}
_BEFORE_LOGIN = {"auth": (1, 2), "hello": (0, _ANY), "quit": (0, _ANY), "reset": (0, 0)}
_COMMANDS = (
    _SUBSCRIBING
    | _BEFORE_LOGIN
    | {"ping": (0, 1), "sentinel": (1, _ANY), "info": (0, _ANY), "role": (0, 0), "client": (1, _ANY)}
)
_CHANGING = {"acl", "config", "failover", "publish", "replicaof", "shutdown", "slaveof"}
_CHANGING_CLIENTS = {"kill", "pause", "unpause", "unblock"}

_ids = itertools.count(1)


class Session:
    """Serves one client. `send` writes to its connection, and `is_secure` is True if that connection has TLS."""

    def __init__(self, watcher: Watcher, mounts: Mounts, send: Callable[[bytes], None], *, is_secure: bool) -> None:
        self.has_quit = False
        self._watcher, self._mounts, self._send, self._is_secure = watcher, mounts, send, is_secure
        self._id = next(_ids)
        self._reset()

    async def run(self, words: list[bytes]) -> None:
        """Runs one command, and sends its replies."""
        replies: Sequence[Reply]
        try:
            replies = await self._replies(name_of(words[0]), words[1:])
        except Error as error:
            replies = [error]
        self._send(b"".join(encode(reply, self._protocol) for reply in replies))

    def announce(self, before: Roles | None, after: Roles) -> None:
        """Sends the events for a change of roles, as far as the client has subscribed to them."""
        for channel, text in self._describer().events(before, after) if self._subscriptions else ():
            for message in self._subscriptions.messages(channel, text):
                self._send(encode(message, self._protocol))

    def _reset(self) -> None:
        self._protocol, self._is_logged_in, self._name, self._subscriptions = 2, False, b"", Subscriptions()

    def _describer(self) -> Describer:
        return Describer(self._mounts.settings(), self._is_secure)

    @property
    def _needs_login(self) -> bool:
        return not self._is_logged_in and self._mounts.settings().requires_password

    @property
    def _is_only_subscribing(self) -> bool:
        """True if the client could not tell a reply from a message, which only RESP3 allows."""
        return self._protocol == 2 and len(self._subscriptions) > 0

    async def _replies(self, command: str, arguments: list[bytes]) -> Sequence[Reply]:
        self._check(command, arguments)
        if command in _SUBSCRIBING:
            change = self._subscriptions.remove if command.endswith("unsubscribe") else self._subscriptions.add
            return change(arguments, as_patterns=command.startswith("p"))
        if command in _BEFORE_LOGIN:
            return [await self._change_connection(command, arguments)]
        return [await self._answer(command, arguments)]

    def _check(self, command: str, arguments: list[bytes]) -> None:
        """Raises `Error` if the client may not run this command now."""
        if command in _CHANGING:
            raise refusal(command)
        if command not in _COMMANDS:
            raise Error(f"ERR unknown command '{command}'. This is the Sentinel port, which holds no data")
        if not _COMMANDS[command][0] <= len(arguments) <= _COMMANDS[command][1]:
            raise wrong_arguments(command)
        if command not in _BEFORE_LOGIN and self._needs_login:
            raise Error("NOAUTH Authentication required.")
        if self._is_only_subscribing and command not in (*_SUBSCRIBING, "ping", "quit", "reset"):
            raise Error(f"ERR Can't execute '{command}' while the connection has subscriptions")

    async def _answer(self, command: str, arguments: list[bytes]) -> Reply:
        queries = Queries(self._watcher, self._describer())
        match command:
            case "sentinel":
                return await queries.sentinel(arguments[0], arguments[1:])
            case "info":
                return await queries.info(arguments)
            case "role":
                return queries.role()
            case "client":
                return self._client(name_of(arguments[0]), arguments[1:])
            case _ if self._is_only_subscribing:
                return ["pong", *(arguments or [b""])]
            case _:
                return arguments[0] if arguments else Status("PONG")

    async def _change_connection(self, command: str, arguments: list[bytes]) -> Reply:
        match command:
            case "hello":
                return await self._hello(arguments)
            case "auth":
                await self._log_in(arguments)
            case "reset":
                self._reset()
                return Status("RESET")
            case "quit":
                self.has_quit = True
        return OK

    async def _log_in(self, login: list[bytes]) -> None:
        await self._watcher.check_login(login)
        self._is_logged_in = True

    async def _hello(self, arguments: list[bytes]) -> Reply:
        version, *options = arguments or [b"%d" % self._protocol]
        if version not in (b"2", b"3"):
            raise Error("NOPROTO unsupported protocol version")
        login, name = None, self._name
        while options:
            match name_of(options[0]), options[1:]:
                case "auth", [username, password, *options]:
                    login = [username, password]
                case "setname", [name, *options]:
                    pass
                case option, _:
                    raise Error(f"ERR Syntax error in HELLO option '{option}'")
        if login:
            await self._log_in(login)
        if self._needs_login:
            raise Error("NOAUTH Authentication required. Send AUTH first, or use the AUTH option of HELLO")
        self._set_name(name)
        self._protocol = int(version)
        server = {"server": "redis", "version": Queries(self._watcher, self._describer()).version}
        return {**server, "proto": self._protocol, "id": self._id, "mode": "sentinel", "modules": []}

    def _client(self, subcommand: str, arguments: list[bytes]) -> Reply:
        match subcommand, arguments:
            case "id", []:
                return self._id
            case "getname", []:
                return self._name or Null.STRING
            case "setname", [name]:
                self._set_name(name)
                return OK
            case "setinfo", [_, _]:
                return OK  # The library's name and version would be shown only by CLIENT LIST.
            case "id" | "getname" | "setname" | "setinfo", _:
                raise wrong_arguments(f"client|{subcommand}")
            case _ if subcommand in _CHANGING_CLIENTS:
                raise refusal(f"client {subcommand}")
        raise Error(f"ERR unknown subcommand '{subcommand}'. This endpoint answers GETNAME, ID, SETINFO, SETNAME")

    def _set_name(self, name: bytes) -> None:
        if not all(ord("!") <= byte <= ord("~") for byte in name):
            raise Error("ERR Client names cannot contain spaces, newlines or special characters.")
        self._name = name
