package ambi;

import java.util.stream.Stream;

/** A failure, with Ambi's whole message. */
public final class AmbiException extends RuntimeException {
    private static final long serialVersionUID = 1;

    /** The kinds of failure, as in the C API. */
    public enum Status {
        COMPILE(Native.AMBI_ERROR_COMPILE),
        FAULT(Native.AMBI_ERROR_FAULT),
        REFUSED(Native.AMBI_ERROR_REFUSED),
        USAGE(Native.AMBI_ERROR_USAGE),
        NOT_FOUND(Native.AMBI_ERROR_NOT_FOUND),
        UNSUPPORTED(Native.AMBI_ERROR_UNSUPPORTED),
        NO_DEVICE(Native.AMBI_ERROR_NO_DEVICE),
        DEVICE(Native.AMBI_ERROR_DEVICE),
        MEMORY(Native.AMBI_ERROR_MEMORY),
        FILE(Native.AMBI_ERROR_FILE),
        INTERNAL(Native.AMBI_ERROR_INTERNAL),
        /** The thread was interrupted, and still has that status. */
        INTERRUPTED(Native.AMBI_ERROR_INTERRUPTED);

        private final int code;

        Status(int code) {
            this.code = code;
        }

        static Status of(int code) {
            return Stream.of(values()).filter(each -> each.code == code).findAny().orElse(INTERNAL);
        }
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
