package ambi;

/** A failure, with Ambi's whole message. */
public final class AmbiException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** The kinds of failure, as in the C API. */
    public enum Status {
        COMPILE,
        FAULT,
        REFUSED,
        USAGE,
        NOT_FOUND,
        UNSUPPORTED,
        NO_DEVICE,
        DEVICE,
        MEMORY,
        FILE,
        INTERNAL,
        /** The thread was interrupted, and still has that status. */
        INTERRUPTED
    }

    private final Status status;

    AmbiException(Status status, String message) {
        super(message);
        this.status = status;
    }

    static AmbiException refusal(String problem) {
        return new AmbiException(Status.REFUSED, "error: " + problem);
    }

    /** What kind of failure this is. */
    public Status status() {
        return status;
    }
}
