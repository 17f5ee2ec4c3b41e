-- Two players race for coins on a circular track. Nothing here knows about rollback.

local TRACK = 64

-- A generator is a closure over its seed.
local function generator(seed)
  return function(n)
    seed = (seed * 75 + 74) % 65537
    return seed % n
  end
end

local random = generator(7)

-- So is a coin, over its worth. It loses some each frame, and returns what is left.
local function coin(place, worth)
  return {
    place = place,
    fade = function()
      worth = worth - 1
      return worth
    end,
  }
end

local players = {
  { place = 0, score = 0 },
  { place = TRACK / 2, score = 0 },
}
local coins = {}

-- The director drops coins in waves, and sleeps between them.
local director = coroutine.wrap(function()
  for wave = 1, math.huge do
    for _ = 1, 3 + wave % 4 do
      table.insert(coins, coin(random(TRACK), 40 + random(60)))
      coroutine.yield()
    end
    for _ = 1, 5 + random(20) do
      coroutine.yield()
    end
  end
end)

local function collect(place, worth)
  for _, player in ipairs(players) do
    if player.place == place then
      player.score = player.score + worth
      return true
    end
  end
  return false
end

-- step plays one frame, given each player's move. It returns what the peers compare.
function step(...)
  director()
  for i, move in ipairs({ ... }) do
    players[i].place = (players[i].place + move) % TRACK
  end
  for i = #coins, 1, -1 do
    local worth = coins[i].fade()
    if worth == 0 or collect(coins[i].place, worth) then
      table.remove(coins, i)
    end
  end
  return players[1].score, players[2].score, #coins
end
