package unglass.demo

import android.graphics.Bitmap
import android.os.Looper
import org.junit.runner.RunWith
import org.robolectric.RobolectricTestRunner
import org.robolectric.RuntimeEnvironment
import org.robolectric.Shadows.shadowOf
import org.robolectric.annotation.Config
import java.io.File
import java.nio.ByteBuffer
import java.time.Duration
import kotlin.math.abs
import kotlin.test.assertEquals
import kotlin.test.assertTrue

/** Files come from, and go to, the folder that tests/test_android.py fills and reads. */
@RunWith(RobolectricTestRunner::class)
@Config(sdk = [35], application = DemoApp::class, shadows = [ShadowMultiCamera::class], qualifiers = "w400dp-h800dp")
abstract class OnAndroid {
    protected val folder = File(System.getenv("UNGLASS_VECTORS"))
    protected val app get() = RuntimeEnvironment.getApplication() as DemoApp

    protected fun file(name: String) = File(folder, name)

    /** Runs the main thread's messages meanwhile. */
    protected fun waitUntil(condition: () -> Boolean) {
        val deadline = System.currentTimeMillis() + 60_000
        while (!condition()) {
            assertTrue(System.currentTimeMillis() < deadline, "waited in vain")
            Thread.sleep(10)
            shadowOf(Looper.getMainLooper()).idleFor(Duration.ofMillis(20))
        }
    }

    protected fun levelsApart(first: Bitmap, second: Bitmap): Double {
        assertEquals(first.width to first.height, second.width to second.height)
        val (one, two) = listOf(first, second).map { ByteBuffer.allocate(it.byteCount).also(it::copyPixelsToBuffer) }
        return one.array().zip(two.array()) { a, b -> abs(a.toUByte().toInt() - b.toUByte().toInt()) }.average()
    }
}
