// From rows to what the page shows. A view goes by the fields that a row has.

const UNTRUSTED = "not trusted", ALARM = "#c80000";

// Text from files and models is only ever added as text.
function make(tag, children = [], { style = {}, ...properties } = {}) {
  const node = Object.assign(document.createElement(tag), properties);
  Object.assign(node.style, style);
  node.append(...children);
  return node;
}

const text = (tag, content) => make(tag, [content]);
const rounded = (value, digits) => value === null ? "-" : String(Number(value.toFixed(digits)));
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const colourOf = (model, name) => model.colours[model.classes.indexOf(name)];
const swatch = (background) => make("i", [], { className: "swatch", style: { background } });
const key = (name, background) => make("span", [swatch(background), name], { className: "key" });
const folded = (title, ...parts) => make("details", [text("summary", title), ...parts]);
const figure = (src, caption) => make("figure", [make("img", [], { src, alt: caption }), text("figcaption", caption)]);

function box(title, lines, properties) {
  return make("div", [text("strong", title), ...lines.map((line) => text("p", line))], { className: "box bad", role: "alert", ...properties });
}

function grid(head, rows) {
  const line = (tag, cells) => make("tr", cells.map((cell) => text(tag, cell)));
  return make("div", [make("table", [line("th", head), ...rows.map((cells) => line("td", cells))], { className: "scores" })], { className: "scroll" });
}

// For each of [name, colour, value as text, share of the bar], a row that is also a legend.
function bars(rows) {
  return make("table", rows.map(([name, background, value, share]) => make("tr", [
    make("th", [swatch(background), name]),
    text("td", value),
    make("td", [make("div", [], { className: "bar", hidden: !share, style: { background, width: percent(share) } })]),
  ])), { className: "bars" });
}

function saves(files) {
  const link = ([download, content]) => make("a", [`Save ${download}`], { download, href: URL.createObjectURL(new Blob([content])) });
  return make("p", files.map(link), { className: "saves" });
}

const FIELD_VIEWS = {
  probabilities: (row, model) => [
    text("h2", `It is ${row.label}`), text("p", "Each class's probability:"),
    bars(model.classes.map((name) => [name, colourOf(model, name), percent(row.probabilities[name]), row.probabilities[name]])),
  ],
  fractions: (row, model) => [
    text("h2", "Share of the picture"),
    bars(model.classes.map((name) => [name, name === "0" ? "#000" : colourOf(model, name), percent(row.fractions[name]), row.fractions[name]])),
  ],
  interface: ({ interface: lines, interface_classes: [first, second] }) => [
    text("p", lines.length ? `The white line is where ${first} meets ${second}.` : `There is no interface: ${first} does not touch ${second}.`),
  ],
  counts: ({ counts, boxes }, model) => [
    text("h2", `${counted(boxes.length, "object")} found`),
    bars(model.classes.map((name) => [name, colourOf(model, name), String(counts[name]), counts[name] / (boxes.length || 1)])),
    ...boxes.length ? [folded("Each box", grid(
      ["class", "score", "left", "top", "right", "bottom"],
      boxes.map(({ label, score, xyxy }) => [label, score.toFixed(2), ...xyxy.map((edge) => rounded(edge, 0))]),
    ))] : [],
  ],
  lines: ({ lines, common_point: point }) => [
    text("h2", `${counted(lines.length, "beam")} found`),
    ...lines.length ? [
      grid(["beam", "slope", "intercept (px)", "± (px)"], lines.map((line, index) => (
        [String(index + 1), rounded(line.slope, 4), rounded(line.intercept, 1), rounded(line.uncertainty_px, 3)]
      ))),
      text("small", "y = slope × x + intercept, from the top left corner. An upright beam has neither."),
    ] : [],
    ...point ? [text("p", `They meet at x = ${rounded(point[0], 1)}, y = ${rounded(point[1], 1)}.`)] : [],
  ],
};

function doubt(rows) {
  const reasons = rows.filter((row) => !row.trusted).map((row) => row.reason);
  if (!reasons.length) return [];
  const title = rows.length > 1 ? `${reasons.length} of ${rows.length} windows are not trusted` : "Not trusted";
  return [box(title, [...[...new Set(reasons)].slice(0, 5), "Do not act on an untrusted answer."], { id: "doubt" })];
}

function imageView(row, model) {
  if (row.before) return [make("div", [figure(row.before, "Before"), figure(row.image, "After")], { className: "row panels" })];
  const answer = row.trusted ? row : row.guess;
  const found = Object.entries(FIELD_VIEWS).flatMap(([field, view]) => answer[field] ? view(answer, model) : []);
  const facts = make("div", row.trusted ? found : [folded("The network's guess", ...found)]);
  return [make("div", [figure(row.overlay ?? row.image, row.source), facts], { className: "beside" })];
}

// Windows overlap, so each stands for the time that is nearest to its middle. Neighbours of one state are joined.
function stretchesOf(rows) {
  const stretches = [], border = (a, b) => (a.start + a.end + b.start + b.end) / 4;
  rows.forEach((row, index) => {
    const before = rows[index - 1], after = rows[index + 1], last = stretches.at(-1);
    const label = row.trusted ? row.label : null;
    const start = before && before.end >= row.start ? border(before, row) : row.start;
    const end = after && row.end >= after.start ? border(row, after) : row.end;
    if (last && last.label === label && start - last.end < 1e-5) last.end = end;
    else stretches.push({ label, start, end });
  });
  return stretches;
}

function band(stretches, model) {
  const canvas = make("canvas", [], { width: 1100, height: 56, role: "img", ariaLabel: "The state over time" });
  const pen = canvas.getContext("2d"), first = stretches[0].start, span = stretches.at(-1).end - first;
  const place = (time) => canvas.width * (time - first) / span;
  for (const { label, start, end } of stretches.filter((each) => each.label !== null)) {
    pen.fillStyle = colourOf(model, label);
    pen.fillRect(place(start), 0, place(end) - place(start), canvas.height);
  }
  for (const { start, end } of stretches.filter((each) => each.label === null)) {  // Last and wide, so that a short one shows.
    for (let top = 0; top < canvas.height; top += 8) {
      pen.fillStyle = top % 16 ? "#fff" : ALARM;
      pen.fillRect(place(start), top, Math.max(3, place(end) - place(start)), 8);
    }
  }
  const ticks = [0, 1, 2, 3, 4].map((n) => text("span", `${rounded(first + span * n / 4, span < 4 ? 2 : span < 40 ? 1 : 0)} s`));
  return [canvas, make("div", ticks, { className: "axis" })];
}

function recordingView(rows, model) {
  const stretches = stretchesOf(rows), seconds = new Map(model.classes.map((name) => [name, 0]));
  for (const { label, start, end } of stretches) seconds.set(label, (seconds.get(label) ?? 0) + end - start);
  const total = [...seconds.values()].reduce((sum, each) => sum + each);
  const fill = (label) => label === null ? `repeating-linear-gradient(${ALARM} 0 3px, #fff 0 6px)` : colourOf(model, label);
  const list = stretches.map(({ label, start, end }) => `${start.toFixed(2)} to ${end.toFixed(2)} s: ${label ?? UNTRUSTED}`);
  return [
    text("h2", `The whole recording: ${counted(rows.length, "window")}`),
    ...band(stretches, model),
    bars([...seconds].map(([label, time]) => [label ?? UNTRUSTED, fill(label), `${rounded(time, 1)} s`, time / total])),
    folded("Each class's probability over time", make("div", [make("img", [], { src: rows[0].timeline, alt: "The timeline" })], { className: "scroll" })),
    folded(`Each stretch (${list.length})`, make("pre", [list.join("\n")], { className: "long" })),
  ];
}

function madeView(items, model) {
  const picture = ({ name, image, width, height, boxes }) => make("figure", [
    make("div", [make("img", [], { src: image, alt: name }), ...boxes.map(({ label, xyxy: [left, top, right, bottom] }) => make("i", [], {
      title: label,
      style: {
        left: percent(left / width), width: percent((right - left) / width),
        top: percent(top / height), height: percent((bottom - top) / height), color: colourOf(model, label),
      },
    }))], { className: "boxed" }),
    text("figcaption", name),
  ]);
  return [
    make("p", model.classes.map((name) => key(name, colourOf(model, name)))),
    make("div", items.map(picture), { className: "row small" }),
    text("p", "The saved images have no boxes drawn on them. Their labels are in YOLO's format."),
    text("p", "To train with many, use “minekeras predict MODEL --count N”. It also records which real images they came from, so that a leak into a test set is caught."),
  ];
}
