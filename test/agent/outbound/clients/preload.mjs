// Lets a test call a row of the table inside a service, and describes what the application would see.
import { CLIENTS } from './table.mjs';

const made = new Map();

globalThis.callClient = async (name, port, call) => {
  if (!made.has(name)) made.set(name, CLIENTS[name](port));
  try {
    return { value: await made.get(name)[call]() };
  } catch (error) {
    const causes = [error, error.cause, error.cause?.cause].filter(Boolean);
    return { errors: causes.map(({ name, code, message }) => ({ name, code, message })) };
  }
};
