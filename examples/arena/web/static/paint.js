// Paints the list of shapes that wasm/shapes_js.go makes.

const SCENE_WIDTH = 80, SCENE_HEIGHT = 42;
const RECT = 0, DISC = 1, GLOW = 2, STRIDE = 8;
const SPRITE = 128;

const canvas = document.getElementById("field");
const context = canvas.getContext("2d", { alpha: false });
const sprites = new Map();

// A gradient is slow to make, so each hue gets one, in 16 steps a channel.
function glowSprite(r, g, b) {
  [r, g, b] = [r, g, b].map(channel => 17 * Math.round(15 * channel));
  const key = r << 16 | g << 8 | b;
  if (!sprites.has(key)) {
    const sprite = new OffscreenCanvas(SPRITE, SPRITE), pen = sprite.getContext("2d"), mid = SPRITE / 2;
    const gradient = pen.createRadialGradient(mid, mid, 0, mid, mid, mid);
    for (let t = 0; t <= 1; t += 1 / 8) gradient.addColorStop(t, `rgb(${r} ${g} ${b} / ${(1 - t) ** 2})`);
    pen.fillStyle = gradient;
    pen.fillRect(0, 0, SPRITE, SPRITE);
    sprites.set(key, sprite.transferToImageBitmap());
  }
  return sprites.get(key);
}

export function paint(shapes) {
  const width = Math.round(canvas.clientWidth * Math.min(devicePixelRatio, 2)), scale = width / SCENE_WIDTH;
  if (canvas.width !== width) {
    canvas.width = width;
    canvas.height = Math.round(SCENE_HEIGHT * scale);
  }
  for (let i = 0; i < shapes.length; i += STRIDE) {
    const kind = shapes[i], x = shapes[i + 1] * scale, y = shapes[i + 2] * scale;
    const w = shapes[i + 3] * scale, h = shapes[i + 4] * scale;
    const r = shapes[i + 5], g = shapes[i + 6], b = shapes[i + 7], peak = Math.max(r, g, b);
    context.globalCompositeOperation = kind === GLOW ? "lighter" : "source-over";
    context.globalAlpha = kind === GLOW ? Math.min(peak, 1) : 1;
    if (kind === GLOW) {
      if (peak > 0) context.drawImage(glowSprite(r / peak, g / peak, b / peak), x - w, y - w, 2 * w, 2 * w);
      continue;
    }
    context.fillStyle = `rgb(${255 * r | 0} ${255 * g | 0} ${255 * b | 0})`;
    if (kind === RECT) {
      const left = Math.round(x), top = Math.round(y); // whole pixels, for sharp edges
      context.fillRect(left, top, Math.round(x + w) - left, Math.round(y + h) - top);
    } else if (kind === DISC) {
      context.beginPath();
      context.arc(x, y, w, 0, 2 * Math.PI);
      context.fill();
    }
  }
}
