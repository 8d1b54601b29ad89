package unglass.android

import android.os.Handler
import android.os.Looper
import unglass.core.Cancellation
import unglass.core.Progress
import unglass.core.UnglassException
import java.util.concurrent.LinkedBlockingQueue
import java.util.concurrent.ThreadPoolExecutor
import java.util.concurrent.TimeUnit

/** Runs jobs one after another off the main thread. Its thread ends by itself when idle. */
class Worker {
    private val executor = ThreadPoolExecutor(0, 1, 10, TimeUnit.SECONDS, LinkedBlockingQueue())
    private val main = Handler(Looper.getMainLooper())

    /** Both callbacks come on the main thread, and neither comes after a cancellation from there. */
    fun <T> start(
        onProgress: (Progress) -> Unit = {},
        onDone: (Result<T>) -> Unit = {},
        job: (Cancellation, report: (Progress) -> Unit) -> T,
    ): Cancellation {
        val cancellation = Cancellation()
        fun tell(callback: () -> Unit) = main.post { if (!cancellation.isCancelled) callback() }
        executor.execute {
            if (cancellation.isCancelled) return@execute
            val result = runCatching { job(cancellation) { tell { onProgress(it) } } }.recoverCatching {
                throw if (it is OutOfMemoryError) UnglassException("there is not enough free memory", it) else it
            }
            tell { onDone(result) }
        }
        return cancellation
    }
}
