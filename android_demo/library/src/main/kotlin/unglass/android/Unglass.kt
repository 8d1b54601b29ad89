package unglass.android

import android.content.Context
import android.os.Build
import android.system.Os
import unglass.core.Cancellation
import unglass.core.ComputeUnit
import unglass.core.ModelBundle
import unglass.core.Pose
import unglass.core.Progress
import unglass.core.Remover
import unglass.core.SelfTest
import unglass.core.SelfTestReport
import java.io.File

/**
 * Removes reflections off the main thread, with the bundle in [folder], or else the one that `unglass embed` put in
 * the app's assets. Making one is instant; keep it, since its graphs stay loaded unless [oneStageAtATime] is set.
 */
class Unglass(
    context: Context,
    folder: File? = null,
    unit: ComputeUnit = ComputeUnit.CPU,
    oneStageAtATime: Boolean = false,
) : AutoCloseable {
    private val app = context.applicationContext
    private val worker = Worker()
    private val bundle by lazy {
        // Qualcomm's DSP loads its half of QNN from this path.
        val libraries = app.applicationInfo.nativeLibraryDir
        if (File(libraries, "libQnnHtp.so").isFile) Os.setenv("ADSP_LIBRARY_PATH", libraries, false)
        ModelBundle(folder ?: unpackedBundle(app, "unglass"))
    }
    private val remover = lazy { Remover(bundle, unit, oneStageAtATime) }

    /** The callbacks come on the main thread, and not after a cancellation. [strength] is from 0 to 2. */
    fun remove(
        view1: Picture,
        view2: Picture? = null,
        pose: Pose? = null,
        strength: Float = 1f,
        onProgress: (Progress) -> Unit = {},
        onDone: (Result<Cleaned>) -> Unit,
    ): Cancellation = worker.start(onProgress, onDone) { cancellation, report ->
        removeNow(view1, view2, pose, strength, cancellation, report)
    }

    /** The same on the calling thread, for an app with a background thread or coroutine of its own. */
    fun removeNow(
        view1: Picture,
        view2: Picture? = null,
        pose: Pose? = null,
        strength: Float = 1f,
        cancellation: Cancellation = Cancellation(),
        onProgress: (Progress) -> Unit = {},
    ): Cleaned {
        val first = view1.open(null)
        // Only the working size of view 2 is needed, and a JPEG decodes much faster when smaller.
        val second = view2?.open?.invoke(2 * bundle.manifest.size.run { maxOf(width, height) })
        try {
            return Cleaned(first, remover.value.remove(first, second, pose, strength, cancellation, onProgress))
        } catch (error: Throwable) {
            first.release()
            second?.release()
            throw error
        }
    }

    /** Runs the bundle's golden tensors on every compute unit that this build of ONNX Runtime has. */
    fun selfTest(onProgress: (Progress) -> Unit = {}, onDone: (Result<SelfTestReport>) -> Unit): Cancellation =
        worker.start(onProgress, onDone) { cancellation, report ->
            val device = "${Build.MANUFACTURER} ${Build.MODEL} (${Build.HARDWARE}), API ${Build.VERSION.SDK_INT}"
            SelfTest(bundle).run(device, cancellation = cancellation, onProgress = report)
        }

    /** Frees the graphs once the jobs so far are done. A later job loads them again. */
    override fun close() {
        worker.start { _, _ -> if (remover.isInitialized()) remover.value.close() }
    }
}
