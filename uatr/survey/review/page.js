"use strict";
// Names come from files and models, so they only ever go into the page as text.

const part = (id) => document.getElementById(id);
const address = (path) => path + location.search;
let view = { place: 0, count: 0 };
let isBusy = false;
let keepsPlaying = false;

function say(id, text) {
  part(id).textContent = text ?? "";
  part(id).hidden = !text;
}

// One request at a time, so that a second key cannot decide on an item that is not shown yet.
async function ask(path, change) {
  if (isBusy) return;
  isBusy = true;
  try {
    const post = { method: "POST", body: JSON.stringify(change), referrerPolicy: "same-origin" };
    const answer = await (await fetch(address(path), change ? post : {})).json();
    if (answer.error) say("alert", answer.error);
    else show(answer);
  } catch {
    say("alert", "uatr review does not answer. Start it again, and open the address that it prints.");
  } finally {
    isBusy = false;
  }
}

function show(next) {
  view = next;
  const { item, decision, place, count, saved } = view;
  say("progress", `${item ? `${place + 1} of ${count}` : `${count} in all`} · decisions saved: ${saved}`);
  say("alert", view.problem);
  part("item").hidden = !item;
  part("end").hidden = Boolean(item);
  document.activeElement.blur();
  if (!item) return part("sound").pause();

  const doubt = item.confidence === null ? "No passage was detected here" : `Confidence ${item.confidence.toFixed(2)}`;
  const time = item.time ? `${item.time.slice(0, 19).replace("T", " ")} UTC` : "Undated";
  say("label", item.label);
  say("doubt", doubt + (item.simulated ? " (simulated model)" : ""));
  say("when", `${time}, for ${Math.round(item.seconds)} s`);
  say("ais", item.mmsi && `AIS: ${item.vessel_name} ${item.mmsi}`);
  say("file", `${item.file.split("/").pop()}, from ${Math.round(item.start_s)} s`);
  say("decision", decision && `You ${decision.verdict} this: ${decision.label}`);
  part("vessel").value = decision?.vessel ?? item.mmsi;
  part("type").value = "";
  part("types").replaceChildren(...view.types.map(typeButton));
  part("picture").className = "loading";
  part("picture").src = address(`picture/${place}`);
  part("sound").autoplay = keepsPlaying;
  part("sound").src = address(`sound/${place}`);
}

function typeButton(type, index) {
  const button = document.createElement("button");
  if (index < 9) {
    button.dataset.key = index + 1;
    button.append(Object.assign(document.createElement("kbd"), { textContent: index + 1 }));
  }
  button.append(type);
  button.onclick = () => decide(type);
  return button;
}

function decide(label) {
  ask("decide", { place: view.place, label, vessel: part("vessel").value });
}

// The server keeps its last few pictures, so the next is drawn while this one is looked at.
async function drawAhead() {
  const next = await (await fetch(address(`unchecked/${view.place + 1}`))).json();
  if (next.item) await fetch(address(`picture/${next.place}`));
}

part("picture").onload = () => {
  part("picture").className = "";
  drawAhead().catch(() => {});
};
part("picture").onerror = part("sound").onerror = () => {
  say("alert", view.problem ?? "This audio cannot be read. Check its file, or skip it.");
};
part("sound").onplay = () => (keepsPlaying = true);
part("sound").onpause = () => (keepsPlaying = part("sound").ended);
part("confirm").onclick = () => decide(view.item.label);
part("reject").onclick = () => decide("background");
part("undo").onclick = () => ask("undo", { place: view.place });
part("back").onclick = () => ask(`item/${Math.max(0, view.place - 1)}`);
part("skip").onclick = () => ask(`item/${view.place + 1}`);
part("other").onsubmit = (event) => {
  event.preventDefault();
  decide(part("type").value);
};

document.onkeydown = (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing) return;
  if (target.matches("input")) {
    if (key === "Escape" || (key === "Enter" && target.id === "vessel")) target.blur();
    return;
  }
  if (target.matches("audio") && (key === " " || key.startsWith("Arrow"))) return; // the player's own keys
  if (key === " " && view.item && !target.matches("button")) {
    event.preventDefault();
    return part("sound").paused ? part("sound").play() : part("sound").pause();
  }
  const control = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === key.toLowerCase());
  if (!control || control.closest("[hidden]")) return;
  event.preventDefault();
  if (control.matches("input")) control.select();
  else control.click();
};

ask("unchecked/0");
