-- Carries out one directory.Batch. KEYS are the fleet's four and then a room's
-- for each save and lookup. The reply is a flat list of strings.
local leases, infos, alive, settling = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local me, info, key = ARGV[1], ARGV[2], ARGV[3]
local serial, lease, space, life, saves = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6]), ARGV[7], tonumber(ARGV[8])
local MINE, ELSEWHERE, ABSENT, STRANGER, WAIT, ORPHAN = '0', '1', '2', '3', '4', '5'

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function text(n) return string.format('%.0f', n) end

local fleetKey = redis.call('GET', alive)
if fleetKey and fleetKey ~= key then return redis.error_reply('OTHERKEY the fleet has another key') end

-- A lease is "end serial". One that has ended is kept a while for its serial.
local ends, previous = {}, 0
local all = redis.call('HGETALL', leases)
for i = 1, #all, 2 do
  local id, at, last = all[i], string.match(all[i + 1], '(%d+) (%d+)')
  at, last = tonumber(at), tonumber(last)
  if id == me and last >= serial then return redis.error_reply('OVERTAKEN a later batch came first') end
  if at > now then
    ends[id] = at
    if id == me then previous = last end
  elseif at + life < now then
    redis.call('HDEL', leases, id)
    redis.call('HDEL', infos, id)
  end
end
ends[me] = now + lease
redis.call('HSET', leases, me, text(now + lease) .. ' ' .. text(serial))
redis.call('HSET', infos, me, info)
redis.call('PEXPIRE', leases, life)
redis.call('PEXPIRE', infos, life)
if lease > 0 then
  if not fleetKey then redis.call('SET', settling, '1', 'PX', lease) end
  -- A gap in which no node was heard shows before any of their leases ends.
  redis.call('SET', alive, key, 'PX', math.floor(lease * 2 / 3))
end
local unsettled = redis.call('EXISTS', settling) == 1

local out = {text(previous), '0'}
for id, at in pairs(ends) do
  local about = at > now and redis.call('HGET', infos, id)
  if about then out[#out + 1] = about end
end
out[2] = text(#out - 2)

local function write(room, node, epoch, state)
  redis.call('HSET', room, 'node', node, 'epoch', text(epoch), 'state', state)
  redis.call('PEXPIRE', room, life)
end

local function save(room, node, epoch, mine, state, heir)
  if epoch > mine or epoch == mine and node ~= me and node ~= '' then return ELSEWHERE, node end
  if state == '' then
    write(room, '', mine, '') -- keeps the epoch, so that no earlier owner revives it
  elseif heir ~= '' then
    write(room, heir, math.max(mine + 1, now), state)
  else
    write(room, me, mine, state)
  end
  return MINE
end

local function lookup(room, node, epoch, state, proof, create, sure)
  local left = (ends[node] or 0) - now
  if node ~= me and left <= 0 and unsettled and not (sure and node == '') then return WAIT end
  if node ~= me and left > 0 and left < lease * 2 / 3 then return WAIT end
  if state ~= '' and not string.find(state, proof, 1, true) then return unsettled and WAIT or STRANGER end
  if node == me then return MINE, '', epoch, state end
  if left > 0 then return ELSEWHERE, node end
  if state == '' and not create then return ABSENT end
  if state ~= '' then
    if space <= 0 then return ORPHAN end
    space = space - 1
  end
  epoch = math.max(epoch + 1, now)
  write(room, me, epoch, state)
  return MINE, '', epoch, state
end

for i = 1, #KEYS - 4 do
  local room, a, b, c = KEYS[4 + i], ARGV[6 + 3 * i], ARGV[7 + 3 * i], ARGV[8 + 3 * i]
  local record = redis.call('HMGET', room, 'node', 'epoch', 'state')
  local node, epoch = record[1] or '', tonumber(record[2]) or 0
  local verdict, owner, granted, state
  if i <= saves then
    verdict, owner = save(room, node, epoch, tonumber(a), b, c)
  else
    verdict, owner, granted, state = lookup(room, node, epoch, record[3] or '', a, b == '1', c == '1')
  end
  for _, field in ipairs({verdict, owner or '', text(granted or 0), state or ''}) do out[#out + 1] = field end
end
return out
