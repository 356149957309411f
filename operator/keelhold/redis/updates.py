"""Brings running members in line with the spec: live where that works, and else by asking for new pods."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from keelhold.api.base import Json
from keelhold.redis import names
from keelhold.redis.members.connection import Lost
from keelhold.redis.observer import is_running
from keelhold.redis.resources.config import asked_directives, directives_of
from keelhold.redis.roster import Roster
from keelhold.redis.trial import try_image
from keelhold.redis.tuning import Refused, changed_directives, tune
from keelhold.runtime.kinds import POD
from keelhold.runtime.objects import is_deleting, uid_of
from keelhold.runtime.outcome import Halt, Stalled


@dataclass
class Updates:
    """Of one reconcile."""

    roster: Roster
    status: Json
    due: list[str] = field(default_factory=list)
    """The members that need a new pod."""
    untuned: list[str] = field(default_factory=list)
    """Those whose directives must change, and that cannot be asked now."""
    _is_accepted: bool = False

    async def run(self) -> None:
        roster, redis, pods = self.roster, self.roster.redis, self.roster.existing(POD)
        self.roster.group.replace_pods(frozenset())  # Nothing is replaced if this halts.
        if redis.spec.hibernated:
            await roster.children.delete(POD, roster.children.cached(POD, names.trial_pod(redis.metadata.name)))
            return
        roster.check_databases()
        await self._learn_format()
        await try_image(redis, roster.children, roster.platform, self.status)
        # Replicas first, so that a refused directive never reaches the primary.
        for name in sorted(pods, key=lambda name: name == redis.status.primary):
            if not await self._tune(name, pods[name]):
                self.due.append(name)
        if self._is_accepted or redis.status.config == asked_directives(redis.spec):
            self.status["config"] = None
        if self.due:
            await roster.rehearse(self.due[0])
            self.roster.group.replace_pods(
                frozenset(uid_of(pods[name]) for name in self.due), redis.metadata.generation
            )

    async def _learn_format(self) -> None:
        """INFO does not give the RDB version that a server writes, and the end of every dump does."""
        roles = self.roster.view.roles if self.roster.view else {}
        for primary in (name for name, role in roles.items() if role == "Primary"):
            run_id = self.roster.run_ids[primary]
            with suppress(Lost, TimeoutError):
                if run_id not in self.roster.group.notes.data_formats:
                    (dump,) = await self.roster.group.ask(primary, run_id, [("FUNCTION", "DUMP")])
                    if not isinstance(dump, str):
                        return
                    version = int.from_bytes(dump.encode(errors="surrogateescape")[-10:-8], "little")
                    self.roster.group.notes.data_formats = {run_id: version}
                self.status["dataFormat"] = self.roster.group.notes.data_formats[run_id]

    async def _tune(self, name: str, pod: Json) -> bool:
        """False if only a new pod will do."""
        roster, spec = self.roster, self.roster.redis.spec
        changed, is_staying = changed_directives(spec, pod), not roster.is_outdated(pod)
        # The present server cannot judge the directives that are meant for another version.
        is_judge = is_staying or roster.platform.image_of(roster.redis) == roster.redis.status.image
        self._is_accepted |= not is_judge
        if is_deleting(pod) or not is_judge or not (changed or (is_staying and directives_of(pod))):
            return is_staying
        try:
            ask = partial(self.roster.group.ask, name, self.roster.run_ids.get(name, ""))
            can_stay = await tune(ask, spec, pod, roster.children, is_staying=is_staying)
        except Refused as refusal:
            self.status["config"] = {key: value for key, value in directives_of(pod).items() if value is not None}
            raise Halt(Stalled("InvalidConfig", f"Mend spec.config, which the server has refused: {refusal}")) from None
        except (Lost, TimeoutError):
            # The directives of one that does not run may be the cause, unless they are the last good ones.
            can_stay = is_staying and (not changed or is_running(pod) or roster.redis.status.config is not None)
            self.untuned += [name] if changed and can_stay else []
        else:
            self._is_accepted = True
        return can_stay
