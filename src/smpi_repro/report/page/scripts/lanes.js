// Spans of time in lanes, and their picture at any zoom.

const GREY = "#8c959f";

class Spans {
  /** Those whose names are in `order` get the `palette`'s colours, and the rest are grey. */
  constructor(columns, laneCount, time, order, palette) {
    Object.assign(this, columns);
    this.start = new Float64Array(this.name.length);
    this.end = new Float64Array(this.name.length);
    for (let i = 0, ticks = 0; i < this.name.length; i++) {
      this.start[i] = time.seconds((ticks += columns.gap[i]));
      this.end[i] = time.seconds((ticks += columns.length[i]));
    }
    this.firstOfLane = Array.from({ length: laneCount + 1 }, (_, at) => firstFrom(this.lane, at));

    const coloured = order.slice(0, palette.length);
    this.colours = [...palette.slice(0, coloured.length), GREY];
    this.shade = new Uint8Array(this.names.length).fill(coloured.length);
    coloured.forEach((name, shade) => (this.shade[name] = shade));
    this.legend = coloured.map((name) => [this.colourOf(name), shortened(this.names[name], 30)]);
    if (order.length > coloured.length) this.legend.push([GREY, "others"]);
  }

  colourOf(name) {
    return this.colours[this.shade[name]];
  }

  /** Calls `visit` with the index of each span that touches the view. */
  each({ firstLane, endLane, start, end }, visit) {
    for (let lane = firstLane; lane < endLane; lane++) {
      const stop = this.firstOfLane[lane + 1];
      let i = firstFrom(this.end, start, this.firstOfLane[lane], stop);
      for (; i < stop && this.start[i] <= end; i++) visit(i);
    }
  }

  within(view) {
    const found = [];
    this.each(view, (i) => found.push(i));
    return found;
  }

  timeIn(i, { start, end }) {
    return Math.min(this.end[i], end) - Math.max(this.start[i], start);
  }

  /**
   * How wide the slices of a picture must be, or 0 to draw each span in its place. Stripes of a
   * pixel or two would make a barcode, so a slice is made to hold a dozen or so.
   */
  sliceFor(view, pixel) {
    let [all, inThinOnes, squares] = [0, 0, 0];
    const count = (length) => {
      if (length >= 3 * pixel) return;
      inThinOnes += length;
      squares += length * length;
    };
    // A stripe is a run of spans of one name, which a sliver beside it does not break.
    let [name, stripe] = [-1, 0];
    this.each(view, (i) => {
      const length = this.end[i] - this.start[i];
      all += this.timeIn(i, view);
      if (length < Math.min(pixel / 2, stripe / 6)) return count(length);
      if (this.name[i] !== name) {
        count(stripe);
        [name, stripe] = [this.name[i], 0];
      }
      stripe += length;
    });
    const typical = squares / inThinOnes || 0; // by time, since polls are many and take none
    const wanted = clamp(16 * typical, 10 * pixel, 20 * pixel);
    if (this.slice) return this.slice * Math.ceil(wanted / this.slice);
    return inThinOnes > all / 4 ? wanted : 0;
  }

  /** For each slice and then each colour, the share of those lanes' time. */
  shares(firstLane, endLane, { start, width, count, lastPart }) {
    const shades = this.colours.length;
    const shares = new Float32Array(count * shades);
    this.each({ firstLane, endLane, start, end: start + width * count }, (i) => {
      const from = Math.max((this.start[i] - start) / width, 0);
      const to = Math.min((this.end[i] - start) / width, count);
      const shade = this.shade[this.name[i]];
      for (let slice = Math.floor(from); slice < to; slice++) {
        shares[slice * shades + shade] += Math.min(to, slice + 1) - Math.max(from, slice);
      }
    });
    for (let shade = 1; shade <= shades; shade++) shares[shares.length - shade] /= lastPart;
    return shares;
  }

  /** Lines for a tooltip: the names that take most of the view. `lanes` divides their shares. */
  summary(view, lanes) {
    const times = new Map();
    this.each(view, (i) =>
      times.set(this.name[i], (times.get(this.name[i]) ?? 0) + this.timeIn(i, view)),
    );
    const whole = (view.end - view.start) * lanes;
    return [...times]
      .filter(([, time]) => time > 1e-6 * whole)
      .sort((one, other) => other[1] - one[1])
      .slice(0, 8)
      .map(([name, time]) => [
        swatch(this.colourOf(name)),
        `${this.names[name]} ${percent(time / whole)}`,
      ]);
  }
}

/**
 * RGBA bytes for rows of `Spans.shares`, each `height` pixels high. In a slice the colours are
 * stacked from the bottom by their shares of `whole`, and a pixel that several reach blends them.
 */
function stackedPicture(rows, colours, height, whole) {
  const shades = colours.length;
  const channels = colours.flatMap(rgb);
  const columns = rows[0].length / shades;
  const bytes = new Uint8ClampedArray(4 * columns * height * rows.length);
  const ink = new Float32Array(3 * height); // what each pixel of a slice takes away from white
  rows.forEach((shares, row) => {
    for (let slice = 0; slice < columns; slice++) {
      ink.fill(0);
      for (let shade = 0, from = 0; shade < shades; shade++) {
        const to = Math.min(from + (shares[slice * shades + shade] * height) / whole, height);
        for (let pixel = Math.floor(from); from < to && pixel < to; pixel++) {
          const cover = Math.min(to, pixel + 1) - Math.max(from, pixel);
          for (let c = 0; c < 3; c++) ink[3 * pixel + c] += cover * (255 - channels[3 * shade + c]);
        }
        from = to;
      }
      for (let pixel = 0; pixel < height; pixel++) {
        const at = 4 * (((row + 1) * height - 1 - pixel) * columns + slice);
        for (let c = 0; c < 3; c++) bytes[at + c] = 255 - ink[3 * pixel + c];
        bytes[at + 3] = 255;
      }
    }
  });
  return bytes;
}

/** RGBA bytes for rows of `Spans.shares`: dark where the spans are, and clear elsewhere. */
function markPicture(rows, shades, height) {
  const columns = rows[0].length / shades;
  const bytes = new Uint8ClampedArray(4 * columns * height * rows.length);
  const thickness = Math.min(height, height < 16 ? 2 : 4);
  const top = Math.floor((height - thickness) / 2);
  rows.forEach((shares, row) => {
    for (let slice = 0; slice < columns; slice++) {
      let share = 0;
      for (let shade = 0; shade < shades; shade++) share += shares[slice * shades + shade];
      for (let pixel = top; share && pixel < top + thickness; pixel++) {
        bytes[4 * ((row * height + pixel) * columns + slice) + 3] = 255 * Math.sqrt(share);
      }
    }
  });
  return bytes;
}
