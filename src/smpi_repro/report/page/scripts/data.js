// The page's data, as packing.py wrote it, and figures as people read them.

const ARRAYS = {
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** A copy, with each packed column as a typed array. */
async function unpacked(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value)) return Promise.all(value.map(unpacked));
  if ("packed" in value) return column(value);
  const entries = Object.entries(value).map(async ([key, part]) => [key, await unpacked(part)]);
  return Object.fromEntries(await Promise.all(entries));
}

async function column({ packed, type, asDifferences }) {
  const text = atob(packed);
  const deflated = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) deflated[i] = text.charCodeAt(i);
  const stream = new Response(deflated).body.pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());

  const width = ARRAYS[type].BYTES_PER_ELEMENT;
  const count = planes.length / width;
  const bytes = new Uint8Array(planes.length);
  for (let plane = 0; plane < width; plane++) {
    for (let i = 0; i < count; i++) bytes[i * width + plane] = planes[plane * count + i];
  }
  const values = new ARRAYS[type](bytes.buffer);
  return asDifferences ? runningSums(values) : values;
}

function runningSums(values) {
  const sums = new Float64Array(values);
  for (let i = 1; i < sums.length; i++) sums[i] += sums[i - 1];
  return sums;
}

/** The first index from `low` to `high` whose value is at least `limit`, in sorted values. */
function firstFrom(values, limit, low = 0, high = values.length) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] < limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

function clamp(value, low, high) {
  return Math.max(low, Math.min(high, value));
}

const PREFIXES = ["n", "µ", "m", "", "k", "M", "G", "T", "P", "E"];

/** Such as "160 ms". It follows base/units.py. `like` is the value that chooses the prefix. */
function rounded(value, unit, digits = 4, like = value) {
  if (like === 0) return `0 ${unit}`;
  const natural = Math.floor(Math.log10(Math.abs(Number(like.toPrecision(digits)))) / 3 + 1e-9);
  const power = unit === "s" ? clamp(natural, -3, 0) : clamp(natural, 0, 6);
  return `${Number((value / 1000 ** power).toPrecision(digits))} ${PREFIXES[power + 3]}${unit}`;
}

/** A moment, with the digits that tell it from one that is `step` away. */
function moment(time, step, like = time) {
  const digits = time && step ? Math.ceil(Math.log10(Math.abs(time) / step)) + 2 : 4;
  return rounded(time, "s", clamp(digits, 4, 14), like);
}

function percent(share) {
  return share > 0 && share < 0.0005 ? "<0.1%" : `${Number((100 * share).toFixed(1))}%`;
}

function counted(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

function shortened(text, length) {
  const letters = [...text];
  return letters.length <= length ? text : `${letters.slice(0, length - 1).join("")}…`;
}
