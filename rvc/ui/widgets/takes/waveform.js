// The vocal's waveform, with its pitch and the key's notes over it. A click jumps, and a drag selects.
class Waveform {
  constructor(canvas, noteNames, onJump, onSelect) {
    Object.assign(this, { canvas, noteNames, start: 0, span: 1, seconds: 1, position: 0 });
    let from = null;
    const isDrag = (event) => Math.abs(event.clientX - from.x) > 5;
    canvas.onpointerdown = (event) => {
      from = { x: event.clientX, time: this.timeAt(event) };
      canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      if (from && isDrag(event)) onSelect([from.time, this.timeAt(event)].sort((a, b) => a - b));
    };
    canvas.onpointerup = (event) => {
      if (from && !isDrag(event)) onSelect(null), onJump(from.time);
      from = null;
    };
    canvas.onpointercancel = () => (from = null);
    new ResizeObserver(() => this.draw()).observe(canvas);
  }

  show(outline, seconds, marks) {
    if (seconds !== this.seconds) Object.assign(this, { start: 0, span: seconds });
    const sung = outline.pitch.filter(Boolean).sort((a, b) => a - b);
    const [low, high] = [0.02, 0.98].map((share) => (sung[Math.floor(share * sung.length)] ?? 6000) / 100);
    const spare = Math.max(2, (12 - high + low) / 2);
    Object.assign(this, { outline, seconds, marks, low: low - spare, high: high + spare });
    this.draw();
  }

  timeAt({ clientX }) {
    const { left, width } = this.canvas.getBoundingClientRect();
    return this.start + this.span * Math.min(Math.max((clientX - left) / width, 0), 1);
  }

  scrollTo(start) {
    this.start = Math.min(Math.max(start, 0), this.seconds - this.span);
    this.draw();
  }

  zoom(factor) {
    const middle = this.selection ? (this.selection[0] + this.selection[1]) / 2 : this.position;
    this.span = Math.min(Math.max(this.span / factor, 2), this.seconds);
    this.scrollTo(middle - this.span / 2);
  }

  // The page turns when the playhead runs off it, and not while the user looks elsewhere.
  follow(position) {
    const shows = (time) => time >= this.start && time <= this.start + this.span;
    const hasLeft = shows(this.position) && !shows(position);
    this.position = position;
    this.scrollTo(hasLeft ? position : this.start);
  }

  draw() {
    const { canvas, outline, start, span, low, high } = this;
    const { clientWidth: width, clientHeight: height } = canvas;
    if (!outline || !width) return;
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = canvas.getContext("2d");
    const { color, accentColor } = getComputedStyle(canvas);
    const x = (time) => ((time - start) / span) * width;
    const y = (note) => ((high - note) / (high - low)) * height;
    const use = (style, globalAlpha) => Object.assign(pen, { fillStyle: style, strokeStyle: style, globalAlpha });
    const visible = (step) => [Math.floor(start / step), Math.ceil((start + span) / step)];
    pen.scale(devicePixelRatio, devicePixelRatio);

    use(color, 0.22);
    const [first, last] = visible(outline.peak_seconds);
    for (let column = 0; column < width; column++) {
      const from = Math.floor(first + ((last - first) * column) / width);
      const peak = Math.max(1, ...outline.peaks.slice(from, from + Math.ceil((last - first) / width))) / 100;
      pen.fillRect(column, ((1 - peak) * height) / 2, 1, peak * height);
    }
    pen.font = "10px sans-serif";
    pen.textBaseline = "middle";
    for (let note = Math.ceil(low); note < high; note++) {
      if (!outline.key?.scale.includes(note % 12)) continue;
      const isTonic = note % 12 === outline.key.tonic;
      use(color, isTonic ? 0.5 : 0.18).fillRect(26, Math.round(y(note + outline.key.tuning)), width, 1);
      const name = this.noteNames[note % 12] + (Math.floor(note / 12) - 1);
      const roomSemitones = outline.key.scale.includes((note + 1) % 12) ? 1 : 2;
      const hasRoom = (roomSemitones * height) / (high - low) > 10;
      if (isTonic || hasRoom) use(color, isTonic ? 1 : 0.7).fillText(name, 2, y(note + outline.key.tuning));
    }
    use(accentColor, 1).lineWidth = 1.6;
    pen.lineJoin = "round";
    pen.beginPath();
    for (let [at, end] = visible(outline.pitch_seconds); at <= end; at++) {
      const cents = outline.pitch[at];
      const isJoined = Math.abs(cents - outline.pitch[at - 1]) < 400;
      if (cents) pen[isJoined ? "lineTo" : "moveTo"](x(at * outline.pitch_seconds), y(cents / 100));
    }
    pen.stroke();
    use("#d99a06", 0.9);
    for (const [from, to] of this.marks) pen.fillRect(x(from), height - 5, x(to) - x(from), 5);
    if (this.selection) use(accentColor, 0.2).fillRect(x(this.selection[0]), 0, x(this.selection[1]) - x(this.selection[0]), height);
    use(color, 1).fillRect(x(this.position), 0, 1.5, height);
  }
}
