package unglass.demo

import android.app.Activity
import android.app.Application
import unglass.android.Unglass
import unglass.android.Worker

/** Holds what outlives a screen. */
class DemoApp : Application() {
    val unglass by lazy { Unglass(this) }
    val worker = Worker()

    override fun onTrimMemory(level: Int) {
        super.onTrimMemory(level)
        if (level >= TRIM_MEMORY_UI_HIDDEN) unglass.close()
    }
}

val Activity.app get() = application as DemoApp
