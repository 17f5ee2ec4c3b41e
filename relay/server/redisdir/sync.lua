-- Carries out one directory.Batch. KEYS are the fleet's six and then one for
-- each save and lookup, which has four ARGV. The reply is a flat list of strings.
local leases, infos, alive, settling = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local indexes, listings = KEYS[5], KEYS[6]
local me, info, key = ARGV[1], ARGV[2], ARGV[3]
local serial, lease, space, life, saves = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6]), ARGV[7], tonumber(ARGV[8])
local MINE, ELSEWHERE, ABSENT, NO_SEAT, WAIT, NO_SPACE = '0', '1', '2', '3', '4', '5'

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function text(n) return string.format('%.0f', n) end

local fleetKey = redis.call('GET', alive)
if fleetKey and fleetKey ~= key then return redis.error_reply('OTHERKEY the fleet has another key') end

-- The hash listings has "node free game pool entry" for each open public room, and
-- the sorted set indexes has "game/code" and "pool/code", in the order of their bytes.
local function listed(code)
  return string.match(redis.call('HGET', listings, code) or '', '^(%S+) (%d+) (%S+) (%S+) (%S+)$')
end

local function unlist(code, onlyOf)
  local node, _, game, pool = listed(code)
  if node and node == (onlyOf or node) then
    redis.call('HDEL', listings, code)
    redis.call('ZREM', indexes, game .. '/' .. code, pool .. '/' .. code)
  end
end

local function list(code, listing)
  local game, pool = string.match(listing, '^%d+ (%S+) (%S+)')
  redis.call('HSET', listings, code, me .. ' ' .. listing)
  redis.call('ZADD', indexes, 0, game .. '/' .. code, 0, pool .. '/' .. code)
end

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
    for _, code in ipairs(redis.call('HKEYS', listings)) do unlist(code, id) end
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

local out = {text(previous), '0', unsettled and '1' or '0'}
for id, at in pairs(ends) do
  local about = at > now and redis.call('HGET', infos, id)
  if about then out[#out + 1] = about end
end
out[2] = text(#out - 3)

local function write(room, node, epoch, state)
  redis.call('HSET', room, 'node', node, 'epoch', text(epoch), 'state', state)
  redis.call('PEXPIRE', room, life)
end

local function save(room, node, epoch, mine, state, successor)
  if epoch > mine or epoch == mine and node ~= me and node ~= '' then return ELSEWHERE, node end
  if state == '' then
    write(room, '', mine, '') -- keeps the epoch, so that no earlier owner revives it
  elseif successor ~= '' then
    write(room, successor, math.max(mine + 1, now), state)
  else
    write(room, me, mine, state)
  end
  return MINE
end

local function lookup(room, node, epoch, state, proof, create, sure)
  local left = (ends[node] or 0) - now
  if node ~= me and left <= 0 and unsettled and not (sure and node == '') then return WAIT end
  if node ~= me and left > 0 and left < lease * 2 / 3 then return WAIT end
  if state ~= '' and not string.find(state, proof, 1, true) then return unsettled and WAIT or NO_SEAT end
  if node == me then return MINE, '', epoch, state end
  if left > 0 then return ELSEWHERE, node end
  if state == '' and not create then return ABSENT end
  if state ~= '' then
    if space <= 0 then return NO_SPACE end
    space = space - 1
  end
  epoch = math.max(epoch + 1, now)
  write(room, me, epoch, state)
  return MINE, '', epoch, state
end

-- Visits an index's rooms until visit returns true, and at most 4,096. It drops those
-- of nodes without a lease, which save their rooms again if they come back.
local function scan(index, after, visit)
  local from = '(' .. index .. '/' .. after
  for _ = 1, 128 do
    local names = redis.call('ZRANGEBYLEX', indexes, from, '(' .. index .. '0', 'LIMIT', 0, 32)
    for _, name in ipairs(names) do
      local code = string.sub(name, #index + 2)
      local node, free, _, _, entry = listed(code)
      if not ends[node or ''] then
        unlist(code)
        redis.call('ZREM', indexes, name)
      elseif visit(node, tonumber(free), entry) then
        return
      end
      from = '(' .. name
    end
    if #names < 32 then return end
  end
end

local function page(index, after, most)
  local entries = {}
  scan(index, after, function(_, _, entry)
    entries[#entries + 1] = entry
    return #entries >= most
  end)
  return MINE, '', 0, table.concat(entries, ' ')
end

local function quick(opener, index, seats)
  local found
  scan(index, '', function(node, free)
    found = free >= seats and node
    return found
  end)
  if not found then
    found = redis.call('GET', opener)
    if not ends[found or ''] then found = me end
    if found == me and space <= 0 then
      redis.call('DEL', opener)
      return NO_SPACE
    end
    redis.call('SET', opener, found, 'PX', math.max(lease, 1))
  end
  if found == me then return MINE end
  return ELSEWHERE, found
end

local function carryOut(i, room, a, b, c, d)
  if d == '/' then -- an alias
    if i <= saves then redis.call('SET', room, b, 'PX', life) end
    return MINE, '', 0, i > saves and redis.call('GET', room) or ''
  end
  if i > saves and d ~= '' then
    if c ~= '0' then return quick(room, d, tonumber(c)) end
    return page(d, a, tonumber(b))
  end
  local record = redis.call('HMGET', room, 'node', 'epoch', 'state')
  local node, epoch = record[1] or '', tonumber(record[2]) or 0
  if i > saves then return lookup(room, node, epoch, record[3] or '', a, b == '1', c == '1') end
  local code = string.match(room, '[^:]*$')
  local outcome, owner = save(room, node, epoch, tonumber(a), b, c)
  unlist(code, outcome ~= MINE and me or nil)
  if outcome == MINE and c == '' and d ~= '' then list(code, d) end
  return outcome, owner
end

for i = 1, #KEYS - 6 do
  local outcome, owner, granted, state = carryOut(i, KEYS[6 + i], unpack(ARGV, 5 + 4 * i, 8 + 4 * i))
  for _, field in ipairs({outcome, owner or '', text(granted or 0), state or ''}) do out[#out + 1] = field end
end
redis.call('PEXPIRE', indexes, life)
redis.call('PEXPIRE', listings, life)
return out
