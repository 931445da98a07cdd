// Puts a voice's saved settings into the controls. It runs in the browser, where it sees what has
// been typed since the voice was chosen.
(place, names, usual) => (offered, shown, ...now) => {
  const unchanged = { __type__: "update" };
  if (!offered || JSON.parse(offered).origin === shown) return [unchanged, ...now.map(() => unchanged)];
  const { origin, values } = JSON.parse(offered);
  const before = shown ? JSON.parse(shown)[1] : {};
  const whenChosen = window.rvcWhenChosen?.[place] ?? now;
  const next = names.map((name, at) => {
    if (now[at] !== whenChosen[at]) return unchanged;
    if (name in values) return values[name];
    const wasSaved = name in before || (name === "auto_pitch" && "semitones" in before);
    return wasSaved ? usual[at] : unchanged;
  });
  return [origin, ...next];
}
