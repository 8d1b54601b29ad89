package unglass.core

import java.util.concurrent.CancellationException

/** The step that starts now, and how many of all steps came before it. */
data class Progress(val step: String, val done: Int, val total: Int)

/** Lets any thread stop a run, which then throws [CancellationException]. */
class Cancellation {
    @Volatile
    var isCancelled = false
        private set
    private var interrupt: (() -> Unit)? = null

    @Synchronized
    fun cancel() {
        isCancelled = true
        interrupt?.invoke()
    }

    internal fun check() {
        if (isCancelled) throw CancellationException("cancelled")
    }

    /** For native [work], which cannot poll: [stop] is called on a cancellation, and never after this returns. */
    internal fun <T> interrupting(stop: () -> Unit, work: () -> T): T {
        synchronized(this) { interrupt = stop }
        try {
            check()
            return work()
        } catch (error: Exception) {
            check()
            throw error
        } finally {
            synchronized(this) { interrupt = null }
        }
    }
}
