"""Builds the Lua scripts that copy, hand over and delete the keys of hash slots. It sends nothing itself.

The scripts run on the primaries, so neither a key nor a value passes through the operator.
"""

from keelhold.redis import names
from keelhold.redis.members.slot_scripts import HELPERS, READ_ONLY_HEADER
from keelhold.resp.connection import Words
from keelhold.resp.slots import Slots

_WRITING_HEADER = "#!lua flags=allow-cross-slot-keys,allow-oom\n"
# The slow log shows the first 128 bytes of each argument, and clients may read it.
_SLOW_LOG_PADDING = " " * 128
_BYTES_PER_MS = 50_000  # A sorted set is copied about this fast, and other types are faster.

_MORE_HELPERS = f"""{HELPERS}
local function sorted_slots(text)
  local slots = {{}}
  for slot in pairs(add_ranges({{}}, text, true)) do slots[#slots + 1] = slot end
  table.sort(slots)
  return slots
end

-- A save resets the first of these counters.
local function change_count()
  local info = redis.call('INFO', 'persistence')
  return info:match('rdb_changes_since_last_save:(%d+)') .. ':' .. info:match('rdb_saves:(%d+)')
    .. ':' .. info:match('rdb_bgsave_in_progress:(%d+)')
end
"""

_COUNT = f"""{READ_ONLY_HEADER}{_MORE_HELPERS}
local counts = sorted_slots(ARGV[1])
for index, slot in ipairs(counts) do counts[index] = cluster('COUNTKEYSINSLOT', slot) end
return counts
"""

_COPY = f"""{_WRITING_HEADER}{_MORE_HELPERS}
-- The command TIME stands still during a script, but the server's statistics do not.
local function now_ms()
  return (redis.call('INFO', 'commandstats'):match('cmdstat_migrate:calls=%d+,usec=(%d+)') or 0) / 1000
end
local slots, is_open = sorted_slots(ARGV[1]), add_ranges({{}}, ARGV[2], true)
local host, password = ARGV[3], ARGV[4]:match('%S+')
local began, budget, limit, copied = now_ms(), tonumber(ARGV[5]), tonumber(ARGV[6]), 0
local now, safe_bytes = began, tonumber(ARGV[7])
for _, slot in ipairs(slots) do
  local count, slot_began = cluster('COUNTKEYSINSLOT', slot), now
  if count > 0 and not is_open[slot] or now - began > budget then break end
  -- No server copies a key in less than 2 microseconds, and even listing more keys would take long.
  if count > limit * 500 then return {{copied, change_count(), 1}} end
  local keys, bytes, largest = cluster('GETKEYSINSLOT', slot, count), 0, 0
  -- The copy of one large key cannot be interrupted, so its time has to be estimated.
  for _, key in ipairs(keys) do
    local size = redis.call('MEMORY', 'USAGE', key) or 0
    bytes, largest = bytes + size, math.max(largest, size)
  end
  if bytes > limit * {_BYTES_PER_MS} then return {{copied, change_count(), 1}} end
  for first = 1, #keys, 100 do
    if now - slot_began > limit then return {{copied, change_count(), 1}} end
    local reply = redis.pcall('MIGRATE', host, {names.TLS_PORT}, '', 0, limit, 'COPY', 'REPLACE', 'AUTH2',
      '{names.MOVE_USER}', password, 'KEYS', unpack(keys, first, math.min(first + 99, #keys)))
    -- A server that is sent too large a key closes the connection, and gives no reason.
    if reply.err then return largest > safe_bytes and {{copied, change_count(), 1}} or reply end
    now = now_ms()
  end
  copied = copied + 1
end
return {{copied, change_count(), 0}}
"""

_RELEASE = f"""{READ_ONLY_HEADER}{_MORE_HELPERS}
if change_count() ~= ARGV[2] then return redis.error_reply('ERR the source has taken a write since the copy') end
if tonumber(cluster('INFO'):match('cluster_my_epoch:(%d+)')) >= tonumber(ARGV[4]) then
  return redis.error_reply('ERR the config epoch of the source has changed')
end
local released = add_ranges({{}}, ARGV[1], true)
for_ranges('DELSLOTSRANGE', function(slot) return released[slot] end)
if can_set_slots() then
  for slot in pairs(released) do cluster('SETSLOT', slot, 'NODE', ARGV[3]) end
end
"""

_ADD = f"""{READ_ONLY_HEADER}{HELPERS}
local added, owner = add_ranges({{}}, ARGV[1], true), owners()
for_ranges('DELSLOTSRANGE', function(slot) return added[slot] and owner[slot] end)
for_ranges('ADDSLOTSRANGE', function(slot) return added[slot] end)
"""

_COUNT_FOREIGN = f"""{READ_ONLY_HEADER}{HELPERS}
local count = tonumber(redis.call('INFO', 'keyspace'):match('db0:keys=(%d+)') or 0)
for slot in pairs(add_ranges({{}}, ARGV[1], true)) do count = count - cluster('COUNTKEYSINSLOT', slot) end
return count
"""

# Redis 8 hides the keys of a slot that it neither owns nor imports.
_FIND_FILLED = f"""{READ_ONLY_HEADER}{_MORE_HELPERS}
local filled, must_open = {{}}, can_set_slots()
for _, slot in ipairs(sorted_slots(ARGV[1])) do
  if must_open then cluster('SETSLOT', slot, 'IMPORTING', ARGV[2]) end
  if cluster('COUNTKEYSINSLOT', slot) > 0 then filled[#filled + 1] = slot end
  if must_open then cluster('SETSLOT', slot, 'STABLE') end
end
return filled
"""

_DELETE = f"""{_WRITING_HEADER}{_MORE_HELPERS}
local owner, me, left = owners(), cluster('MYID'), tonumber(ARGV[2])
for _, slot in ipairs(sorted_slots(ARGV[1])) do
  if owner[slot] == me then return redis.error_reply('ERR the server serves a slot whose keys were to be deleted') end
  repeat
    local keys = cluster('GETKEYSINSLOT', slot, 200)
    for _, key in ipairs(keys) do redis.call('UNLINK', key) end
    left = left - #keys
    if left <= 0 then return 0 end
  until #keys == 0
end
return 1
"""


def count_keys(slots: Slots) -> Words:
    """Returns the command that lists the number of keys in each of the server's own slots, in ascending order."""
    return "EVAL", _COUNT, 0, str(slots)


def copy(
    slots: Slots, opened: Slots, host: str, password: str, *, budget_ms: int, limit_ms: int, safe_bytes: int
) -> Words:
    """Returns the command that copies the keys of the lowest slots to the server at `host`, which imports `opened`.

    It begins no further slot after `budget_ms`. It gives up on a slot after `limit_ms`, or if the copy fails and the
    slot has a key of more than `safe_bytes`. It replies with the number of slots that it has copied in full, the
    source's change count, and 1 if it gave up on the next slot.
    """
    login = (host, _SLOW_LOG_PADDING + password)
    return "EVAL", _COPY, 0, str(slots), str(opened), *login, budget_ms, limit_ms, safe_bytes


def release(slots: Slots, change_count: str, target_id: str, target_epoch: int) -> Words:
    """Returns the command for `Handover.release`."""
    return "EVAL", _RELEASE, 0, str(slots), change_count, target_id, target_epoch


def add(slots: Slots) -> Words:
    """Returns the command that makes a primary claim more slots."""
    return "EVAL", _ADD, 0, str(slots)


def count_foreign_keys(owned: Slots) -> Words:
    """Returns the command that counts the server's keys outside these slots, which it must own."""
    return "EVAL", _COUNT_FOREIGN, 0, str(owned)


def find_filled(slots: Slots, placeholder: str) -> Words:
    """Returns the command that lists which of these slots have keys on a server that does not own them."""
    return "EVAL", _FIND_FILLED, 0, str(slots), placeholder


def delete(slots: Slots, most_keys: int) -> tuple[Words, Words]:
    """Returns the commands that delete keys in slots that the server imports. The last replies 1 once none is left."""
    return ("ASKING",), ("EVAL", _DELETE, 0, str(slots), most_keys)
