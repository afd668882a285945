// Talking to the server, and the page's controls.

const $ = (id) => document.getElementById(id);
const PROMPTS = {
  image: "Drop an image here, or click to choose one",
  recording: "Drop a recording here, or click to choose it: one file, or all its sensors' files together",
};
const BUSY = "Wait a moment, and try again.";
const REMEDIES = {  // By the answer's status. 0 is no answer.
  0: "Check that “minekeras serve” is still running, and that the file is still there. Then try again.",
  401: "Enter the token above. Whoever started the server has it.",
  403: "Open this page at 127.0.0.1 on the server's own computer, or have the server started with a token.",
  404: "The server now has other models. Reload this page.",
  408: "Check the network, and try again.",
  413: "Send a smaller image or a shorter recording. The limits on files and images are the options --max-megabytes and --max-megapixels of “minekeras serve”.",
  429: BUSY,
  503: BUSY,
};
let models = [], chosen = [], made = 0, running = new AbortController();

const failure = (message, status) => Object.assign(new Error(message), { status });
const picked = () => models[$("model").selectedIndex];
const tell = (message) => { $("status").textContent = message; };

async function ask(path, options = {}) {
  const token = $("token").value.trim(), wrong = "That is not this server's token.";
  if (/[^\x20-\x7e]/.test(token)) throw failure(wrong, 401);
  const lost = () => { throw failure("The server does not answer.", 0); };
  const response = await fetch(path, { ...options, headers: token ? { Authorization: `Bearer ${token}` } : {} }).catch(lost);
  if (response.status === 401) {
    $("login").hidden = false;
    $("token").focus();
    throw failure(token ? wrong : "This server needs its token.", 401);
  }
  const answer = await response.json().catch(() => { throw failure(`The answer has status ${response.status}, and cannot be read.`, response.ok ? 0 : response.status); });
  if (!response.ok) throw failure(answer.error, response.status);
  return answer;
}

function remedies({ status, message }) {
  if (status !== 400) return [REMEDIES[status] ?? "Try again. If it fails again, the cause is in the window in which the server runs."];
  if (/\s--\w/.test(message)) return ["The option that it names belongs to “minekeras serve”. Start the server again with it, or change the file."];
  return [{
    image: "Choose one image, such as a JPEG or PNG. If it is one, save it again from an image viewer.",
    recording: "Choose all files of one recording together. They must hold the sensors that are listed above.",
  }[picked().upload] ?? "Press “Make images”."];
}

function show(...parts) {
  for (const link of $("result").querySelectorAll("a")) URL.revokeObjectURL(link.href);
  $("result").replaceChildren(...parts);
}

function fail(error) {
  tell("");
  show(box(error.status === 401 ? error.message : "That did not work", [...error.status === 401 ? [] : [error.message], ...remedies(error)], { id: "error" }));
}

// Show what `job` gives, in place of anything earlier or still under way.
async function run(job) {
  running.abort();
  const { signal } = running = new AbortController(), model = picked();
  const post = (verb, body) => ask(`v1/models/${encodeURIComponent(model.name)}:${verb}`, { method: "POST", body, signal });
  show();
  tell("");
  try {
    const [status, ...parts] = await job(model, post);
    if (signal.aborted) return;
    tell(status);
    show(...parts);
  } catch (error) {
    if (!signal.aborted) fail(error);
  }
}

async function predict(model, post) {
  if (!chosen.length) return [""];
  if (!model.upload) throw failure("This model takes no file.", 400);
  const body = new FormData(), start = performance.now(), names = chosen.map((file) => file.name);
  for (const file of chosen) body.append("file", file);
  tell("Predicting...");
  const answer = await post("upload?pictures=all", body), rows = [answer].flat();
  return [
    `${names.join(", ")}: ${Math.round(performance.now() - start)} ms`,
    ...doubt(rows),
    ...Array.isArray(answer) ? recordingView(rows, model) : imageView(answer, model),
    saves(resultFiles(rows, names[0].replace(/\.[^.]*$/, ""))),
  ];
}

async function create(model, post) {
  const items = [], count = $("count").valueAsNumber, first = made;
  made += count;  // The next press gives new ones.
  for (let number = first; number < first + count; number++) {
    tell(`Making image ${items.length + 1} of ${count}...`);
    const row = await post("create", JSON.stringify({ number })), image = make("img", [], { src: row.image });
    await image.decode();
    items.push({ ...row, name: `generated_${String(number).padStart(5, "0")}`, width: image.naturalWidth, height: image.naturalHeight });
  }
  const archive = [`generated_${first}-${first + count - 1}.zip`, zip(dataSetFiles(items, model.classes))];
  return [`Made ${counted(count, "image")} with labels.`, saves([archive]), ...madeView(items, model)];
}

function about({ task, model, summary, sensors }) {
  const rows = sensors.map(({ name, channels, rate }) => [name, channels.join(", "), `${Number(rate.toPrecision(3))} Hz`]);
  return [
    make("p", [text("small", `${task} (${model}): ${summary}`)]),
    ...rows.length ? [text("p", "It needs these sensors, in files or columns of these names:"), grid(["sensor", "channels", "rate"], rows)] : [],
  ];
}

function pick() {
  const model = picked(), multiple = model.upload === "recording";  // A text table may have any suffix.
  $("about").replaceChildren(...about(model));
  $("drop").hidden = !model.upload;
  $("create").hidden = Boolean(model.upload);
  $("prompt").textContent = PROMPTS[model.upload] ?? "";
  $("kinds").textContent = model.suffixes.join(" ");
  Object.assign($("file"), { accept: multiple ? "" : model.suffixes.join(), multiple });
  chosen = chosen.filter((file) => model.suffixes.some((suffix) => file.name.toLowerCase().endsWith(suffix)));
  run(predict);
}

async function connect() {
  try {
    ({ models } = await ask("v1/models"));
  } catch (error) {
    return fail(error);
  }
  $("model").replaceChildren(...models.map((model) => text("option", model.name)));
  $("login").hidden = true;
  $("main").hidden = false;
  pick();
}

function take(files) {
  chosen = [...files];
  $("file").value = "";  // So that choosing the same file again counts as a change.
  if (models.length) run(predict);
}

$("login").onsubmit = (event) => { event.preventDefault(); connect(); };
$("create").onsubmit = (event) => { event.preventDefault(); run(create); };
$("model").onchange = pick;
$("file").onchange = () => take($("file").files);
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    event.preventDefault();
    $("drop").classList.toggle("over", kind === "dragover");
    if (kind === "drop") take(event.dataTransfer.files);
  });
}
connect();
