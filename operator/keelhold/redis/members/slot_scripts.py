"""Builds the Lua scripts that change which hash slots a server claims. It sends nothing itself.

They are scripts because gossip changes a server's view at any moment, and each CLUSTER command fails unless that view
is exactly as it expects. A script reads the view and acts on it with nothing in between. These scripts write no data,
so they also run while the server pauses writes or lacks replicas.
"""

from keelhold.resp.connection import Words
from keelhold.resp.slots import Slots

READ_ONLY_HEADER = "#!lua flags=no-writes,allow-stale\n"

HELPERS = """
local function cluster(...) return redis.call('CLUSTER', ...) end
-- On Valkey, CLUSTER SETSLOT waits for the replicas, and crashes the server if a script calls it.
local function can_set_slots() return not redis.call('INFO', 'server'):find('valkey_version') end

local function add_ranges(set, text, value)
  for first, last in (' ' .. text):gmatch('[ ,](%d+)%-?(%d*)') do
    for slot = tonumber(first), tonumber(last) or tonumber(first) do set[slot] = value end
  end
  return set
end

-- Returns the ID of each slot's owner in this server's view.
local function owners()
  local found = {}
  for id, ranges in cluster('NODES'):gmatch('(%x+) [^\\n]* %a*connected([^\\n]*)') do add_ranges(found, ranges, id) end
  return found
end

local function for_ranges(command, is_included)
  local first
  for slot = 0, 16384 do
    local is_in = slot < 16384 and is_included(slot)
    if is_in and not first then first = slot end
    if first and not is_in then cluster(command, first, slot - 1) first = nil end
  end
end

local function claim_exactly(wanted)
  local owner, me = owners(), cluster('MYID')
  for_ranges('DELSLOTSRANGE', function(slot) return owner[slot] and (owner[slot] == me) ~= (wanted[slot] or false) end)
  for_ranges('ADDSLOTSRANGE', function(slot) return wanted[slot] and owner[slot] ~= me end)
end
"""

# At a takeover, Valkey deletes the keys in every slot that its view gives to another node, and then replicates the
# takeover itself, which crashes its replicas. So those slots are unassigned first. Valkey then claims them, but tells
# no other node before the script has ended. A takeover also claims the slots of the node's own primary, which is why
# that must be the placeholder.
_PROMOTE = f"""{READ_ONLY_HEADER}{HELPERS}
local wanted, doubtful, placeholder = add_ranges({{}}, ARGV[1], true), add_ranges({{}}, ARGV[2], true), ARGV[3]
local function field(list, name)
  for index = 1, #list, 2 do if list[index] == name then return list[index + 1] end end
end
local function forget_former_primaries()
  local me = cluster('MYID')
  for _, shard in ipairs(cluster('SHARDS')) do
    local is_own, former = false, {{}}
    for _, node in ipairs(field(shard, 'nodes')) do
      local id = field(node, 'id')
      is_own = is_own or id == me
      if id ~= me and id ~= placeholder and field(node, 'role') == 'master' then former[#former + 1] = id end
    end
    for _, id in ipairs(is_own and former or {{}}) do cluster('FORGET', id) end
  end
end

local is_primary = cluster('NODES'):find(' myself,master')
if not is_primary then cluster('REPLICATE', placeholder) end
if ARGV[4] == '1' then forget_former_primaries() end
if is_primary then
  claim_exactly(wanted)
  return cluster('BUMPEPOCH')
end
local owner, deletes_keys = owners(), not can_set_slots()
for_ranges('DELSLOTSRANGE', function(slot)
  return owner[slot] and (wanted[slot] or doubtful[slot] or owner[slot] == placeholder
    or deletes_keys and cluster('COUNTKEYSINSLOT', slot) > 0)
end)
for_ranges('ADDSLOTSRANGE', function(slot) return wanted[slot] end)
cluster('FAILOVER', 'TAKEOVER')
if deletes_keys then claim_exactly(wanted) end
"""

_CLAIM = f"""{READ_ONLY_HEADER}{HELPERS}
local time = redis.call('TIME')
local now_ms = time[1] * 1000 + time[2] / 1000
if now_ms > tonumber(ARGV[2]) then return redis.error_reply('ERR the request to claim slots came too late') end
if not cluster('NODES'):find(' myself,master') then return redis.error_reply('ERR the server is not a primary') end
claim_exactly(add_ranges({{}}, ARGV[1], true))
cluster('BUMPEPOCH')
"""

_DISOWN = f"""{READ_ONLY_HEADER}{HELPERS}
local claimed = cluster('NODES'):match(' myself,master[^\\n]* connected([- %d]*)')
if claimed and claimed:match('^ *(.-) *$'):gsub(' ', ',') ~= ARGV[1] then claim_exactly({{}}) end
"""


def disown_unless(kept: Slots) -> Words:
    """Returns the command that makes a primary give up all its slots, unless it has exactly `kept`. Its keys stay."""
    return "EVAL", _DISOWN, 0, str(kept)


def promote(claimed: Slots, doubtful: Slots, placeholder: str, *, is_moving: bool) -> Words:
    """Returns the command that makes a server a primary of exactly the slots `claimed`, and that deletes no key.

    The server forgets who owns the slots `doubtful`, because Valkey would later inherit them from its former primary.
    While slots move, it forgets that primary altogether. A late ping could otherwise restore its claim on slots whose
    keys this server lacks.
    """
    return "EVAL", _PROMOTE, 0, str(claimed), str(doubtful), placeholder, int(is_moving)


def claim(slots: Slots, deadline_ms: int) -> Words:
    """Returns the command that makes a primary claim exactly these slots, with the highest config epoch that it knows.

    It fails after `deadline_ms` by the server's clock. A frozen server could otherwise run it after it has been
    replaced, and take the slots from its successor.
    """
    return "EVAL", _CLAIM, 0, str(slots), deadline_ms
