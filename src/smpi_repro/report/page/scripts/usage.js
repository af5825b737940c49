// Hosts and links over time: a plot for each of a few, and a heat map of all.

const PALE = "#d3e5f3";
const TRACED = "#8d5fc0";
const SCALE = ["#f7fbff", "#c6dbef", "#6baed6", "#2171b5", "#08306b"].map(rgb);

/** The colour on `SCALE` for a share from 0 to 1, as RGBA. */
function shadeOf(share) {
  const at = clamp(share, 0, 1) * (SCALE.length - 1);
  const [low, high] = [SCALE[Math.floor(at)], SCALE[Math.ceil(at)]];
  return [...low.map((channel, c) => channel + (at % 1) * (high[c] - channel)), 255];
}

function scaleLegend(place, lowest, highest) {
  const bar = swatch(`linear-gradient(to right, ${SCALE.map((colour) => `rgb(${colour})`)})`);
  bar.classList.add("wide");
  place.append(element("span", "", `${lowest} `, bar, highest));
}

class UsagePlot {
  constructor(curves, time) {
    this.curves = { peak: curves.mean, ...curves };
    this.edges = curves.edges.map((ticks) => time.seconds(ticks));
    this.time = time;
    this.main = curves.isTrue ? [BLUE, "load"] : [TRACED, "traced usage"];
  }

  get legend() {
    const { traced, capacity, excess } = this.curves;
    return [
      this.main,
      [PALE, "its peak, where the plot shows a mean"],
      traced && [TRACED, "traced usage"],
      capacity && [INK, "capacity"],
      excess && [RED, "above capacity"],
    ].filter(Boolean);
  }

  put(place) {
    const { top, unit } = this.curves;
    const plot = this.time.newPlot({ y_range: rangeOf(0, 1.08 * top), frame_height: 80 });
    plot.yaxes[0].ticker.desired_num_ticks = 3;
    labelWith(plot.yaxes[0], (value) => rounded(value, unit, 4, top));
    const area = (color) => addMarks(plot, "varea", ["x", "y1", "y2"], { fill_color: color });
    const line = (style) => addMarks(plot, "line", ["x", "y"], style);
    this.set = {
      peak: area(PALE),
      mean: area(this.main[0]),
      excess: area(RED),
      aroundTraced: line({ color: "white", line_width: 5 }), // so that it shows on the load
      traced: line({ color: TRACED, line_width: 2.5 }),
      capacity: line({ color: INK, line_dash: [5, 4] }),
    };
    onHover(plot, (x) => this.describe(x));
    put(plot, place, () => this.draw(widthOf(plot)));
  }

  /** The steps themselves if they can be told apart, and otherwise slices that sum them up. */
  draw(pixels) {
    const { edges, time } = this;
    const first = Math.max(firstFrom(edges, time.range.start) - 1, 0);
    const inView = edges.subarray(first, firstFrom(edges, time.range.end) + 1);
    let cuts = [...inView];
    if (cuts.length > pixels / 2) {
      const wanted = clamp(30 / cuts.length, 4 / pixels, 12 / pixels) * time.length;
      const { start, width, count } = time.slices(wanted);
      cuts = Array.from({ length: count + 1 }, (_, n) => Math.min(start + n * width, edges.at(-1)));
    }
    const pieces = cuts.slice(1).map((end, n) => this.over(cuts[n], end));
    this.pieces = pieces.filter(({ start, end }) => end > start);

    // Far into a zoom, a whole step would be more pixels long than a canvas can draw.
    const seen = (x) => clamp(x, time.range.start, time.range.end);
    const steps = (values) =>
      this.pieces.flatMap((piece) =>
        [piece.start, piece.end].map((x) => [seen(x), ...values(piece)]),
      );
    this.set.peak(steps(({ peak }) => [0, peak]));
    this.set.mean(steps(({ mean }) => [0, mean]));
    for (const name of this.curves.traced ? ["aroundTraced", "traced"] : []) {
      this.set[name](steps(({ traced }) => [traced]));
    }
    if (this.curves.capacity) this.set.capacity(steps(({ capacity }) => [capacity]));
    if (this.curves.excess) {
      this.set.excess(steps(({ capacity = 0, excess }) => [capacity, Math.max(excess, capacity)]));
    }
  }

  /** The mean of the load, and the highest of each other curve. */
  over(start, end) {
    const { edges, curves } = this;
    const piece = { start, end, mean: 0 };
    const others = ["peak", "traced", "capacity", "excess"].filter((name) => curves[name]);
    for (const name of others) piece[name] = 0;
    for (
      let i = Math.max(firstFrom(edges, start) - 1, 0);
      i < edges.length - 1 && edges[i] < end;
      i++
    ) {
      const overlap = Math.min(edges[i + 1], end) - Math.max(edges[i], start);
      if (overlap <= 0) continue;
      piece.mean += (curves.top * curves.mean[i] * overlap) / (end - start);
      for (const name of others) piece[name] = Math.max(piece[name], curves.top * curves[name][i]);
    }
    return piece;
  }

  describe(x) {
    const piece = this.pieces?.find(({ start, end }) => x >= start && x <= end);
    if (!piece) return null;
    const { start, end, mean, peak, traced, capacity } = piece;
    const figure = (value) =>
      rounded(value, this.curves.unit) +
      (capacity ? `, ${percent(value / capacity)} of capacity` : "");
    const varies = peak > mean * 1.0001;
    return [
      `from ${moment(start, end - start)} to ${moment(end, end - start)}`,
      [swatch(this.main[0]), `${varies ? "mean" : this.main[1]} ${figure(mean)}`],
      ...(varies ? [[swatch(PALE), `peak ${figure(peak)}`]] : []),
      ...(traced === undefined ? [] : [[swatch(TRACED), `traced usage ${figure(traced)}`]]),
    ];
  }
}

function putUsage(all, time) {
  const plots = all.map((curves) => new UsagePlot(curves, time));
  legend(document.getElementById("usage-legend"), [
    ...new Map(plots.flatMap((plot) => plot.legend)),
  ]);
  const places = document.querySelectorAll(".usage");
  plots.forEach((plot, n) => plot.put(places[n]));
}

function putHeatMap({ names, kinds, end, percent: percents }, time) {
  const columns = percents.length / names.length;
  const height = clamp(14 * names.length, 40, 400);
  const rows = rangeOf(names.length - 0.5, -0.5, { min_interval: 1 });
  const plot = time.newPlot({ y_range: rows, frame_height: height }, "auto");
  nameRows(plot.yaxes[0], names, height / 14);

  const colours = Array.from({ length: 101 }, (_, value) => shadeOf(value / 100));
  const [unknown, tooHigh] = ["#cccccc", RED].map((colour) => [...rgb(colour), 255]);
  const bytes = new Uint8ClampedArray(4 * percents.length);
  percents.forEach((value, i) =>
    bytes.set(value < 0 ? unknown : (colours[value] ?? tooHigh), 4 * i),
  );
  addPicture(plot)(bytes, columns, 0, -0.5, end, names.length);

  const key = document.getElementById("heat-legend");
  scaleLegend(key, "idle", "full");
  if (percents.some((value) => value > 100)) legend(key, [[RED, "above capacity"]]);
  onHover(plot, (x, y) => {
    const [row, slice, width] = [Math.round(y), Math.floor((x / end) * columns), end / columns];
    if (!(row in names) || slice < 0 || slice >= columns) return null;
    const value = percents[row * columns + slice];
    return [
      `${kinds[row]} ${names[row]}`,
      `from ${moment(slice * width, width)} to ${moment((slice + 1) * width, width)}`,
      value < 0 ? "no capacity" : `${value}% of capacity`,
    ];
  });
  put(plot, "#heat");
}
