// How device code and the runtime talk. Each device has one `status` array of u32 in its own memory,
// and one `mailbox` of 8-byte words that the host reads after a wait.
//
// The first thread to fail claims STATUS_FAILED, then posts its program's token, the number of its check
// and that check's operands. While `mayHaveFailed` holds, launches look at the claim and do no work.
// Threads that meet at barriers must agree on that, so their launch claims with its `launchNumber`, which is above 1,
// and overlooks a claim of its own.

export const STATUS_FAILED = 0;
/** Counts the work-groups of a reduction that have finished. The last one resets it. */
export const STATUS_ARRIVED = 1;
export const STATUS_BYTES = 8;

/** An f64 that is zero until a failure is posted. */
export const MAILBOX_TOKEN = 0;
export const MAILBOX_SITE = 1;
export const MAILBOX_OPERANDS = 2;
export const MAILBOX_RESULTS = 256;
export const MAILBOX_WORDS = 8192;
