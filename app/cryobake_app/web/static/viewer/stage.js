// A canvas that pans and zooms by mouse, touch and key, and hands other gestures to a tool.

import { sharpContext } from "../dom.js";

const MOST_ZOOM = 16;
const CLICK_PX = 4;

export class Stage extends EventTarget {
  view = { x: 0, y: 0, zoom: 1, width: 1, height: 1 };
  /** May have grab(point, event), which returns {move, end} to take a drag, and click(point). */
  tool = {};
  isFitted = true;
  #pointers = new Map();
  #drag = null;
  #frame = 0;

  /** `paint(context, view)` draws a frame. `size` is the micrograph's {width, height}. */
  constructor(canvas, size, paint) {
    super();
    Object.assign(this, { canvas, size, paint });
    new ResizeObserver(() => this.#resized()).observe(canvas);
    this.#resized();
  }

  listen() {
    const { canvas } = this;
    canvas.addEventListener("pointerdown", (event) => this.#down(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    for (const type of ["pointerup", "pointercancel"]) canvas.addEventListener(type, (event) => this.#up(event));
    canvas.addEventListener("contextmenu", (event) => this.tool.grab && event.preventDefault());
    const zoom = (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.0015)), this.#spot(event));
    };
    canvas.addEventListener("wheel", zoom, { passive: false });
  }

  redraw = () => {
    this.#frame ||= requestAnimationFrame(() => this.drawNow());
  };

  drawNow() {
    this.#frame = 0;
    const context = sharpContext(this.canvas);
    context.fillStyle = "#14181d";
    context.fillRect(0, 0, this.view.width, this.view.height);
    this.paint(context, this.view);
  }

  get #fittingZoom() {
    return Math.min(this.view.width / this.size.width, this.view.height / this.size.height);
  }

  fit() {
    this.look({ x: (this.size.width - 1) / 2, y: (this.size.height - 1) / 2, zoom: this.#fittingZoom }, true);
  }

  look({ x = this.view.x, y = this.view.y, zoom = this.view.zoom }, isFitted = false) {
    Object.assign(this.view, { x: clamp(x, 0, this.size.width), y: clamp(y, 0, this.size.height), zoom: this.#allowed(zoom) });
    this.isFitted = isFitted;
    this.redraw();
    this.dispatchEvent(new Event("move"));
  }

  panBy(right, down) {
    this.look({ x: this.view.x - right / this.view.zoom, y: this.view.y + down / this.view.zoom });
  }

  /** Zoom, and keep what is under a spot of the canvas there. */
  zoomBy(factor, spot = { x: this.view.width / 2, y: this.view.height / 2 }) {
    const [fixed, zoom] = [this.#point(spot), this.#allowed(this.view.zoom * factor)];
    const shrink = this.view.zoom / zoom;
    this.look({ x: fixed.x + (this.view.x - fixed.x) * shrink, y: fixed.y + (this.view.y - fixed.y) * shrink, zoom });
  }

  #allowed(zoom) {
    return clamp(zoom, this.#fittingZoom / 2, Math.max(MOST_ZOOM, this.#fittingZoom));
  }

  #resized() {
    Object.assign(this.view, { width: this.canvas.clientWidth, height: this.canvas.clientHeight });
    if (this.isFitted) this.fit();
    this.redraw();
  }

  #spot(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top };
  }

  #point({ x, y }) {
    const { view } = this;
    return { x: view.x + (x - view.width / 2) / view.zoom, y: view.y - (y - view.height / 2) / view.zoom };
  }

  #down(event) {
    const spot = this.#spot(event);
    this.canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, spot);
    this.#drag?.taken?.end?.();
    const isAlone = this.#pointers.size === 1 && event.button !== 1;
    const taken = isAlone ? this.tool.grab?.(this.#point(spot), event) : null;
    this.#drag = { start: spot, taken, isClick: isAlone && event.button === 0 };
  }

  #move(event) {
    const [before, spot, drag] = [this.#pointers.get(event.pointerId), this.#spot(event), this.#drag];
    if (!before || (drag.isClick && distance(spot, drag.start) < CLICK_PX)) return;
    drag.isClick = false;
    this.#pointers.set(event.pointerId, spot);
    const other = [...this.#pointers.values()].find((each) => each !== spot);
    if (other) this.zoomBy(distance(spot, other) / (distance(before, other) || 1), other);
    else if (drag.taken) drag.taken.move?.(this.#point(spot));
    else this.panBy(spot.x - before.x, spot.y - before.y);
  }

  #up(event) {
    if (!this.#pointers.delete(event.pointerId)) return;
    const { taken, isClick, start } = this.#drag;
    if (taken) taken.end?.();
    else if (isClick && event.type === "pointerup") this.tool.click?.(this.#point(start));
    this.#drag = { isClick: false };
  }
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
export const onScreen = (view, x, y) => [view.width / 2 + (x - view.x) * view.zoom, view.height / 2 - (y - view.y) * view.zoom];
