package unglass.core

/** Something that the user can put right. The message is one line and names the cause. */
class UnglassException(message: String, cause: Throwable? = null) : Exception(message, cause)

internal inline fun demand(condition: Boolean, message: () -> String) {
    if (!condition) throw UnglassException(message())
}

/** Turns a library's exception of the kind [E] into one line that starts with [whatFailed]. */
inline fun <reified E : Exception, T> explained(whatFailed: String, action: () -> T): T =
    try {
        action()
    } catch (error: Exception) {
        if (error !is E || error is UnglassException) throw error
        throw UnglassException("$whatFailed: ${(error.message ?: error.toString()).trim().lines().first()}", error)
    }
