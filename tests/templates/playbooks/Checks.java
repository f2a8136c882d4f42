package playbooks;

import java.net.*;
import java.nio.file.*;
import java.security.*;
import java.util.*;
import java.util.concurrent.*;
import javax.net.ssl.*;
import org.bouncycastle.jsse.*;

/** Run with assertions on. */
class Checks {
    static final byte[] SECRET = "secret".getBytes(), INFO = "info".getBytes();

    static boolean fails(Callable<?> action) {
        try {
            action.call();
            return false;
        } catch (Exception refused) {
            return true;
        }
    }

    static void checkSealing(byte[] sealed, VersionedFormat.Transform unseal) throws Exception {
        assert Arrays.equals(unseal.apply(sealed, INFO), SECRET);
        assert fails(() -> unseal.apply(sealed, SECRET)) && fails(() -> unseal.apply(Arrays.copyOf(sealed, 20), INFO));
        sealed[sealed.length - 1] ^= 1;
        assert fails(() -> unseal.apply(sealed, INFO));
    }

    static byte[] file(String name) throws Exception {
        return Files.readAllBytes(Paths.get(name));
    }

    static void sealing() throws Exception {
        byte[][] key = KeyWrapping.newKey();
        VersionedFormat.Transform unseal = (data, info) -> KeyWrapping.unseal(key[0], data, info);
        checkSealing(KeyWrapping.seal(key[1], SECRET, INFO), unseal);
        Files.write(Paths.get("sealed"), KeyWrapping.seal(file("peer.raw"), SECRET, INFO));

        byte[] shared = Aes256.newKey();
        checkSealing(Aes256.seal(shared, SECRET, INFO), (data, info) -> Aes256.unseal(shared, data, info));
        assert fails(() -> Aes256.seal(new byte[16], SECRET, INFO));

        KeyPairGenerator rsa = KeyPairGenerator.getInstance("RSA");
        rsa.initialize(1024);
        KeyPair old = rsa.generateKeyPair();
        String record = Rotation.encryptTo(key[1], SECRET), earlier = Rotation.encryptTo(old.getPublic(), SECRET);
        assert record.startsWith("v2.") && !earlier.contains(".");
        for (String each : Arrays.asList(record, earlier)) {
            assert Arrays.equals(VersionedFormat.read(unseal, old::getPrivate, each), SECRET);
        }
        assert fails(() -> VersionedFormat.read(unseal, old::getPrivate, "v3" + record.substring(2)));
    }

    static void handshake() throws Exception {
        KeyExchange client = new KeyExchange();
        byte[][] answer = KeyExchange.answer(client.share), forPython = KeyExchange.answer(file("share"));
        assert Arrays.equals(client.finish(answer[0]), answer[1]);
        assert fails(() -> client.finish(SECRET)) && fails(() -> KeyExchange.answer(SECRET));
        Files.write(Paths.get("reply"), forPython[0]);
        Files.write(Paths.get("agreed"), forPython[1]);

        List<String> ours = Negotiation.KEY_EXCHANGES;
        assert Negotiation.choose(ours, Arrays.asList(ours.get(1), ours.get(0))).equals(ours.get(0));
        assert Negotiation.choose(ours, ours.subList(1, 2)).equals(ours.get(1));
        assert fails(() -> Negotiation.choose(ours, Arrays.asList("other")));
        assert new String(Negotiation.transcript(INFO)).equals("\0\0\0\4info");
    }

    static void signatures() throws Exception {
        KeyPair old = KeyPairGenerator.getInstance("EC").generateKeyPair(), key = DualSignatures.newKey();
        byte[][] both = DualSignatures.sign(old.getPrivate(), key.getPrivate(), SECRET, 1000);
        PublicKey v1 = old.getPublic(), v2 = key.getPublic();
        assert DualSignatures.verify(v1, v2, SECRET, both, 1000, 1300);
        assert !DualSignatures.verify(v1, v2, SECRET, both, 1000, 1301);
        assert !DualSignatures.verify(v1, v2, SECRET, both, 2000, 2000);
        assert !DualSignatures.verify(v1, v2, SECRET, new byte[][] {both[0], {}}, 1000, 1000);
        assert !DualSignatures.verify(v1, v2, SECRET, new byte[][] {{}, both[1]}, 1000, 1000);
    }

    static void hashes() throws Exception {
        byte[] abc = "abc".getBytes();
        assert Hashes.digest(abc).equals(new String(file("digest")));
        assert Hashes.tag("key".getBytes(), abc).equals(new String(file("tag")));
        for (String stored : Arrays.asList(Hashes.digest(abc), "a9993e364706816aba3e25717850c26c9cd0d89d")) {
            assert Hashes.matches(abc, stored) && !Hashes.matches(SECRET, stored);
        }
    }

    static void tls() throws Exception {
        KeyStore store = KeyStore.getInstance("PKCS12");
        store.load(Files.newInputStream(Paths.get("key.p12")), "secret".toCharArray());
        Provider provider = HybridTls.context(null, null).getProvider();
        KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX", provider);
        keys.init(store, "secret".toCharArray());
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX", provider);
        trust.init(store);
        SSLContext context = HybridTls.context(keys.getKeyManagers(), trust.getTrustManagers());
        InetAddress loopback = InetAddress.getLoopbackAddress();
        try (ServerSocket server = context.getServerSocketFactory().createServerSocket(0, 1, loopback)) {
            for (String group : Arrays.asList("X25519MLKEM768", "secp256r1")) {
                Future<Integer> received = ForkJoinPool.commonPool().submit(() -> {
                    try (SSLSocket accepted = (SSLSocket) server.accept()) {
                        HybridTls.preferHybrid(accepted);
                        return accepted.getInputStream().read();
                    }
                });
                try (Socket client = context.getSocketFactory().createSocket(loopback, server.getLocalPort())) {
                    BCSSLParameters only = ((BCSSLSocket) client).getParameters();
                    only.setNamedGroups(new String[] {group});
                    ((BCSSLSocket) client).setParameters(only);
                    client.getOutputStream().write(7);
                    assert received.get() == 7;
                }
            }
        }
    }

    public static void main(String[] words) throws Exception {
        sealing();
        handshake();
        signatures();
        hashes();
        tls();
        System.out.println("all hold");
    }
}
