// The loads of images.

import native from 'native';
import { HANDLE } from './wrappers.js';

/** Each image's natural width and height once its load has ended, which are 0 if it failed. */
export const naturalSizes = new WeakMap();

/** The images that have been given a source, and of which the renderer has not yet been told. */
const restartedImages = new Set();

/** Waits for the end of the turn, so that a run of changes makes one load. */
export function restartImage(image) {
  naturalSizes.delete(image);
  if (restartedImages.has(image)) return;
  restartedImages.add(image);
  queueMicrotask(() => restartedImages.delete(image) && native.loadImage(image[HANDLE]));
}
