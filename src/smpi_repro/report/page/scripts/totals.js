// The plots that have no axis of time: the traffic, the histograms, and the scaling.

function putTraffic({ names, lanesACell, bytes, messages }) {
  const side = Math.round(Math.sqrt(bytes.length));
  const size = clamp(32 * side, 160, 512); // pixels
  const far = side * lanesACell - 0.5;
  const plot = newPlot({
    x_range: rangeOf(-0.5, far),
    y_range: rangeOf(far, -0.5),
    sizing_mode: null,
    frame_width: size,
    frame_height: size,
    x_axis_label: "to",
    y_axis_label: "from",
  });
  addZoom(plot, { box: "both", wheel: "both" });
  for (const axis of [...plot.xaxes, ...plot.yaxes]) nameRows(axis, names, size / 24);
  plot.xaxes[0].major_label_orientation = "vertical";

  const most = bytes.reduce((one, other) => Math.max(one, other));
  const picture = new Uint8ClampedArray(4 * bytes.length).fill(255);
  messages.forEach((count, cell) => {
    // The palest shades are left out, so that a little shows beside none.
    if (count) picture.set(shadeOf(0.15 + 0.85 * (bytes[cell] / most || 0)), 4 * cell);
  });
  addPicture(plot)(picture, side, -0.5, -0.5, far + 0.5, far + 0.5);
  scaleLegend(document.getElementById("traffic-legend"), "none", rounded(most, "B"));

  const group = (cell) => {
    const members = names.slice(cell * lanesACell, (cell + 1) * lanesACell);
    return members.length > 1 ? `${members[0]} … ${members.at(-1)}` : members[0];
  };
  onHover(plot, (x, y) => {
    const [from, to] = [y, x].map((at) => clamp(Math.floor((at + 0.5) / lanesACell), 0, side - 1));
    const cell = from * side + to;
    return [
      `from ${group(from)} to ${group(to)}`,
      `${rounded(bytes[cell], "B")} in ${counted(messages[cell], "message")}`,
    ];
  });
  put(plot, "#traffic");
}

/** Of the ranks, by their time in one state. */
function putHistogram({ edges, ranks }, place) {
  const [low, high] = [edges[0], edges.at(-1)];
  const isUniform = ranks.length === 1;
  const bars = isUniform ? [0.9 * low, 1.1 * high] : edges;
  const plot = newPlot({
    x_range: isUniform ? rangeOf(0, 2 * high) : rangeOf(low, high),
    y_range: rangeOf(0, 1.25 * Math.max(...ranks)),
    frame_height: 110,
    min_border_left: 24,
    y_axis_location: null,
  });
  plot.xaxes[0].ticker.desired_num_ticks = 4;
  if (isUniform) plot.xaxes[0].ticker = new Bokeh.FixedTicker({ ticks: [high] });
  labelWith(plot.xaxes[0], (time, all) => moment(time, all[1] - all[0], high));
  addMarks(plot, "quad", ["left", "right", "top"], { bottom: 0, color: BLUE, line_color: "white" })(
    ranks.map((count, n) => [bars[n], bars[n + 1], count]),
  );
  // One odd rank in a thousand has a bar too low to see, so each bar has its number.
  const style = { text_align: "center", text_font: FONT, text_font_size: "11px", y_offset: -2 };
  addMarks(
    plot,
    "text",
    ["x", "y", "text"],
    style,
  )(ranks.map((count, n) => [(bars[n] + bars[n + 1]) / 2, count, count ? `${count}` : ""]));
  put(plot, place);
}

const LINE_COLOURS = [INK, BLUE, "#1a9a74", "#e08a1e"];

/** Against the number of ranks. Each line has a name, and a value or null for each case. */
function putScaling({ cases, ranks, unit, lines }, place) {
  const text = {
    s: (value) => rounded(value, "s"),
    "%": percent,
    times: (value) => `${Number(value.toPrecision(3))}×`,
  }[unit];
  const top = Math.max(unit === "%" ? 1 : 0, ...lines.flatMap((line) => line.values)) || 1;
  const plot = newPlot({
    x_axis_type: "log",
    x_axis_label: "ranks",
    x_range: rangeOf(Math.min(...ranks) / 1.2, Math.max(...ranks) * 1.2),
    y_range: rangeOf(0, 1.08 * top),
    frame_height: 200,
    min_border_left: 60,
  });
  plot.xaxes[0].ticker = new Bokeh.FixedTicker({ ticks: [...new Set(ranks)] });
  plot.xgrids[0].visible = false;
  labelWith(plot.xaxes[0], String);
  labelWith(plot.yaxes[0], text);
  const colours = lines.map(({ isIdeal }, n) => (isIdeal ? GREY : LINE_COLOURS[n]));
  lines.forEach(({ values, isIdeal }, n) => {
    const points = values.map((value, at) => [ranks[at], value ?? NaN]);
    const style = { color: colours[n], line_width: 2, line_dash: isIdeal ? [5, 4] : [] };
    addMarks(plot, "line", ["x", "y"], style)(points);
    if (!isIdeal) addMarks(plot, "scatter", ["x", "y"], { color: colours[n], size: 7 })(points);
  });
  if (lines.length > 1) {
    legend(
      place.nextElementSibling,
      lines.map(({ name }, n) => [colours[n], name]),
    );
  }
  onHover(plot, (x) => {
    const distances = ranks.map((count) => Math.abs(Math.log(count / x)));
    const nearest = [...cases.keys()].filter((at) => distances[at] === Math.min(...distances));
    return nearest.flatMap((at) => [
      `${cases[at]}, ${counted(ranks[at], "rank")}`,
      ...lines.map(({ name, values }, n) => [
        swatch(colours[n]),
        `${name} ${values[at] === null ? "?" : text(values[at])}`,
      ]),
    ]);
  });
  put(plot, place);
}
