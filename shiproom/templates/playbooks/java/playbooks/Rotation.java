package playbooks;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.security.PublicKey;
import java.util.Base64;
import javax.crypto.Cipher;

final class Rotation {
    /** A record in the format that the key can take. KeyWrapping.newKey makes every new key. */
    static String encryptTo(Object recipient, byte[] plaintext) throws Exception {
        if (recipient instanceof byte[]) {
            byte[] sealed = KeyWrapping.seal((byte[]) recipient, plaintext, "record-v2".getBytes(US_ASCII));
            return "v2." + Base64.getEncoder().encodeToString(sealed);
        }
        return Base64.getEncoder().encodeToString(encryptOld((PublicKey) recipient, plaintext));
    }

    // shiproom: fallback until SUNSET_DATE
    private static byte[] encryptOld(PublicKey key, byte[] plaintext) throws Exception {
        Cipher cipher = Cipher.getInstance("RSA/ECB/OAEPWithSHA-256AndMGF1Padding");
        cipher.init(Cipher.ENCRYPT_MODE, key);
        return cipher.doFinal(plaintext);
    }
}
