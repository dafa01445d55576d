/** Calls `before` ahead of a method. A mock would keep every call's arguments alive. */
export function intercept(object, method, before) {
  const original = object[method];
  object[method] = function (...args) {
    before.apply(this, args);
    return original.apply(this, args);
  };
  return () => void (object[method] = original);
}
