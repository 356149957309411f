"""Removes one safety rule at a time from the shipped code or, if the rule is in a server's script, from its model."""

from contextlib import suppress

from keelhold.redis.planner import slots
from keelhold.redis.sharded.coordinator.executor import Executor
from keelhold.redis.sharded.planner import membership, ownership, resharding, steps
from keelhold.redis.sharded.planner.observation import Shard
from keelhold.resp.errors import Lost, Rejected
from keelhold.resp.slots import NO_SLOTS, Slots
from tests.simulation.sharded.actions import ModelHandover
from tests.simulation.sharded.servers import ShardProcess


def _drop_steps(patch, module, function, kind):
    plan = getattr(module, function)
    patch.setattr(module, function, lambda *args: tuple(step for step in plan(*args) if not isinstance(step, kind)))


def without_the_change_count(patch):
    patch.setattr(ModelHandover, "has_changed_since", lambda handover, copy: False)


def without_releasing_before_accepting(patch):
    async def hand_over(executor, handover, step, batch):
        with suppress(Lost, Rejected, TimeoutError):
            copy = await handover.copy(batch)
            marker = step.marker._replace(slots=step.marker.slots | executor.result.moved | copy.slots)
            if copy.slots and await handover.accept(copy.slots, marker):
                await handover.release(copy)
                executor.result.moved |= copy.slots
            await handover.resume()
            return
        raise Rejected("the handover has failed")

    patch.setattr(Executor, "_hand_over", hand_over)


def without_confirming_before_recording(patch):
    _drop_steps(patch, ownership, "_record_arrivals", steps.ConfirmWrites)


def without_keeping_the_copy(patch):
    next_steps = ownership.next_steps

    def purge_early(seen, shard):
        if shard.leaving and shard.primary and shard.leaving - shard.primary.own.slots:
            return steps.Purge(shard.name, shard.primary.own.slots), *next_steps(seen, shard)
        return next_steps(seen, shard)

    patch.setattr(ownership, "next_steps", purge_early)


def without_waiting_before_taking_back(patch):
    patch.setattr(ownership, "has_recorded_outcome", lambda target, source: True)


def without_claiming_nothing_at_a_promotion(patch):
    def claim_owned(seen, winner):
        record = seen.record.slots
        return Slots.parse(record.owned) if record else NO_SLOTS

    patch.setattr(slots, "claimed_at_promotion", claim_owned)


def without_a_confirmed_stamp_before_a_claim(patch):
    patch.setattr(Shard, "has_confirmed_primary", property(lambda shard: shard.primary is not None))


def without_the_order_of_epochs(patch):
    patch.setattr(resharding, "is_target_ahead", lambda source, target: True)
    patch.setattr(resharding, "_are_epochs_stable", lambda seen, source, target: True)
    patch.setattr(ModelHandover, "has_source_caught_up", lambda handover: False)


def without_steady_shards(patch):
    patch.setattr(Shard, "is_steady", property(lambda shard: shard.has_confirmed_primary))


def without_saving_before_acting(patch):
    execute = Executor._execute

    async def skip_unchanged(executor, step):
        if not (isinstance(step, steps.SaveSlots) and step.slots == executor._stored[step.shard].slots):
            await execute(executor, step)

    patch.setattr(Executor, "_execute", skip_unchanged)


def without_a_login_for_each_primary(patch):
    patch.setattr(ShardProcess, "has_login_for", lambda process, address: process.login is not None)


def without_silencing_former_primaries(patch):
    detach = ShardProcess.detach
    patch.setattr(ShardProcess, "detach", lambda process, kept_claim: detach(process, Slots(process.node.me.slots)))
    patch.setattr(membership, "may_be_heard", lambda shard, view: True)


def without_forgetting_at_a_promotion(patch):
    patch.setattr(ShardProcess, "forget_former_primaries", lambda process: None)


def without_keeping_former_primaries_out(patch):
    patch.setattr(membership, "members_that_stay_forgotten", lambda seen: set())
